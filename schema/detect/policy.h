/* What a repository asks of its checks: limits, and exceptions by kernel. docs/ci.md has the file's
 * form. */
#ifndef BANKWATCH_DETECT_POLICY_H
#define BANKWATCH_DETECT_POLICY_H

#include "buffer.h"
#include "failure.h"
#include "map.h"

/* As it travels to the daemon: without white space and reasons. */
#define POLICY_MAX_BYTES 8192

/* Each is 0 if it is not set. */
struct limits {
    double max_degree;       /* a kernel above it fails, whatever its base */
    double max_slowdown;     /* likewise one that is slower by this share */
    double degree_threshold; /* the least rise in degree that fails */
    double approved_degree;  /* a kernel may rise up to it */
    bool is_ignored;
};

/* Zero-initialised asks for nothing. Owns all that it points to. */
struct policy {
    struct limits limits;
    double spared_share; /* that may go uncompared, if `sets_share` */
    bool sets_share;
    bool allows_new;             /* a workload, GPU model, method or configuration */
    struct map allowed_problems; /* by code */
    struct map kernels;          /* from a part of a name to its struct limits */
};

/* Reads JSON into an empty policy. Unless `compact` is NULL, appends to it the form that travels.
 * Either way the caller calls policy_free. */
bool policy_read(struct policy *policy, const char *text, struct buffer *compact,
                 struct failure *failure);

/* With the command line's, each 0 or false if it is not given. */
void policy_override(struct policy *policy, double max_degree, double max_slowdown,
                     bool allows_new);

/* The policy's own, overridden by the first exception whose text is in the name. */
struct limits policy_limits_of(const struct policy *policy, const char *name);

void policy_free(struct policy *policy);

#endif
