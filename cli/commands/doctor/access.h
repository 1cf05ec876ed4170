/* Who may read the GPU's counters, and who else might be reading them. */
#ifndef BANKWATCH_DOCTOR_ACCESS_H
#define BANKWATCH_DOCTOR_ACCESS_H

#include "checklist.h"

enum attempt {
    NOT_TRIED,
    ALLOWED,
    FORBIDDEN,
};

/* `parameters` is the text of /proc/driver/nvidia/params, or "". `attempt` is the result of this
 * process's own try at the counters. An administrator's success says nothing about other users. */
void access_judge(struct checklist *checklist, const char *parameters, enum attempt attempt,
                  bool has_sampler);

/* Appends the running programs that are known to take the counters, as "NAME (pid N), ...". */
void access_list_holders(struct buffer *list);

#endif
