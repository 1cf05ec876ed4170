/* Query parameters, and the cursors and ids that replies hand out for use in them. */
#ifndef BANKWATCH_PARAMETERS_H
#define BANKWATCH_PARAMETERS_H

#include "public_id.h"
#include "query_history.h"
#include "query_totals.h"
#include "request.h"

/* The first FILTER_COUNT are the fields of a filter. */
enum parameter {
    PARAMETER_LABEL = FILTER_COUNT,
    PARAMETER_TEAM,
    PARAMETER_ACCOUNT,
    PARAMETER_NAMESPACE,
    PARAMETER_REGRESSION,
    PARAMETER_REASON,
    PARAMETER_SINCE,
    PARAMETER_UNTIL,
    PARAMETER_HEAD,
    PARAMETER_BASE,
    PARAMETER_MAX_DEGREE,
    PARAMETER_MAX_SLOWDOWN,
    PARAMETER_ALLOW_NEW,
    PARAMETER_POLICY,
    PARAMETER_GROUP_BY,
    PARAMETER_FORMAT,
    PARAMETER_SORT,
    PARAMETER_ORDER_BY,
    PARAMETER_ORDER,
    PARAMETER_STEP,
    PARAMETER_LIMIT,
    PARAMETER_CURSOR,
    PARAMETER_COUNT
};

#define MAX_REASON_BYTES 1024

#define TAKES(parameter) (UINT64_C(1) << (parameter))

struct parameters {
    struct list list; /* its texts are the request's, or in the arrays below */
    struct history_order order;
    struct group_by group_by;
    bool wants_markdown, is_by_workload, allows_new;
    uint64_t given;          /* made of TAKES */
    uint64_t list_hash;      /* ties a cursor to the path and order that it came from */
    const char *head, *base; /* NULL if not given */
    const char *team;        /* likewise; empty for the runs without one */
    const char *account, *namespace, *reason, *policy;
    int64_t regression_id;           /* NOT_MEASURED if not given */
    double max_degree, max_slowdown; /* 0 if not given */
    char runs[3][BATCH_MAX_ID_BYTES + 1];
    char label_names[FILTER_MAX_LABELS][BATCH_MAX_TEXT_BYTES + 1];
};

/* `accepted` is made of TAKES. The failure names the parameter. */
bool parameters_read(struct parameters *parameters, const struct request *request,
                     uint64_t accepted, struct failure *failure);

const char *parameter_name(int parameter);

/* Appends the list's `next` as a member of an open JSON object. */
void parameters_write_next(struct buffer *json, const struct parameters *parameters);

#endif
