/* What the doctor found: one line for each check, with the fix where something is amiss. */
#ifndef BANKWATCH_DOCTOR_CHECKLIST_H
#define BANKWATCH_DOCTOR_CHECKLIST_H

#include "buffer.h"

/* In the order of the report. */
enum check {
    CHECK_LIBRARY,
    CHECK_DRIVER,
    CHECK_GPU,
    CHECK_LIBCUPTI,
    CHECK_PERMISSION,
    CHECK_COUNTERS,
    CHECK_EXPLAIN,
    CHECK_SPOOL,
    CHECK_SAMPLER,
    CHECK_DAEMON,
    CHECK_TOKEN,
    CHECK_CLOCK,
    CHECK_MEASUREMENT,
    CHECK_COUNT
};

enum health {
    SKIPPED,
    FINE,
    WARNING, /* only some uses suffer */
    FAILED,
};

/* Zero-initialised, every check is skipped. */
struct checklist {
    struct check_result {
        enum health health;
        char detail[1024];
        const char *fix; /* static; NULL if none is needed, or if `detail` has it */
    } of[CHECK_COUNT];
};

/* Replaces the check's earlier result, unless that was worse. */
__attribute__((format(printf, 5, 6))) void checklist_note(struct checklist *checklist,
                                                          enum check check, enum health health,
                                                          const char *fix, const char *format, ...);

int checklist_count(const struct checklist *checklist, enum health health);
void checklist_write_text(struct buffer *text, const struct checklist *checklist);
void checklist_write_json(struct buffer *json, const struct checklist *checklist);

#endif
