/* One request as a route's handler sees it, and what the handlers share. routes.c has the one
 * table of them. */
#ifndef BANKWATCH_CALL_H
#define BANKWATCH_CALL_H

#include "change_log.h"
#include "parameters.h"

struct call {
    struct daemon *daemon;
    const struct request *request;
    const char *id; /* what stood for {id} in the path */
    struct parameters parameters;
    struct scope scope;  /* the request's, narrowed by the parameter `team` */
    struct view view;    /* see call_view */
    struct buffer *json; /* the reply; also the list's context */
    struct failure *failure;
    const char *content_type; /* set by a route whose reply is not JSON */
    int file_fd;              /* ... or is an open file, which it gives away */
};

/* Writes the JSON and returns REPLY_OK, or sets the failure and returns its status. */
typedef enum reply_status route_handler(struct call *call);

route_handler route_add_batch;
route_handler route_kernels, route_kernel, route_history, route_launches, route_all_launches;
route_handler route_runs, route_run, route_workloads, route_totals, route_timeline, route_report;
route_handler route_add_heartbeat, route_hosts, route_gpus, route_search;
route_handler route_regressions, route_regression, route_accept, route_reopen, route_compare;
route_handler route_diff, route_upgrades;
route_handler route_rules, route_set_rule, route_changes, route_me;
route_handler route_alerts, route_test_alert;
route_handler route_delete_run, route_backup, route_resend, route_health;
route_handler route_metrics, route_openapi;
route_handler route_page, route_page_file;

/* Opens the request's view if need be. It is closed after the handler, and if reading failed the
 * reply is then a 503, whatever the handler said. */
struct view *call_view(struct call *call);

/* Who makes the call's change. `reason` may be NULL. */
struct author call_author(const struct call *call, const char *reason);

/* Whose it is, of what the call sends in. `user` is the one that it names, or NULL. */
struct run_owner call_owner(const struct call *call, const char *user);

enum reply_status route_status(enum store_status status);

/* Reads the path's id as that of a `thing`, such as "kernel". */
bool route_public_id(const struct call *call, const char *thing, int64_t *id);

/* Around a list's items. The second leaves the reply's object open for more members. */
struct list *route_open_items(struct call *call);
void route_close_items(struct call *call);

/* route_close_items, and the end of the reply. */
enum reply_status route_end_list(struct call *call, enum store_status status);

/* The same with a `total` beside the items. */
enum reply_status route_end_ranking(struct call *call, struct figures total);

/* With their verdict. */
void route_write_figures(struct buffer *json, const struct figures *figures, bool lacks_traffic);

/* NOT_MEASURED gives null. */
void route_write_time(struct buffer *json, const char *key, int64_t time_ns);

#endif
