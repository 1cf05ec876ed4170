/* The doctor's checks. Each function records its results in the checklist. A check that it cannot
 * make stays marked as skipped. */
#ifndef BANKWATCH_DOCTOR_CHECKS_H
#define BANKWATCH_DOCTOR_CHECKS_H

#include "checklist.h"
#include "settings.h"

void check_spool(struct checklist *checklist, const struct settings *settings);

/* Returns whether a sampler listens in the spool. */
bool check_sampler(struct checklist *checklist, const struct settings *settings);

/* The daemon, the token and the clock. Returns whether the daemon lets this user read. */
bool check_daemon(struct checklist *checklist, const struct settings *settings);

/* Makes the checks that need the GPU. False if a signal asked the doctor to end. */
bool check_gpu(struct checklist *checklist, const struct settings *settings, bool has_sampler,
               bool can_read);

#endif
