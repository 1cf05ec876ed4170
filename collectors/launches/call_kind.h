/* What a job's call into the driver is, as far as the gate cares. */
#ifndef BANKWATCH_CALL_KIND_H
#define BANKWATCH_CALL_KIND_H

enum call_kind {
    CALL_NONE,
    CALL_OTHER,
    CALL_LAUNCH,
    CALL_GRAPH_LAUNCH,
    CALL_WAIT, /* returns once the GPU has finished some work */
    CALL_CAPTURE_BEGIN,
    CALL_CAPTURE_END,
    CALL_CONTEXT_CREATE, /* not of a primary context, which the driver can be asked about */
    CALL_CONTEXT_DESTROY,
    CALL_GRAPH_CONDITION, /* makes the handle that a conditional node needs */
};

#endif
