/* Gathers a file's values into launches. */
#ifndef BANKWATCH_NCU_LAUNCHES_H
#define BANKWATCH_NCU_LAUNCHES_H

#include "batch.h"
#include "text_file.h"

/* A text that the file lacks is "", and a number NOT_MEASURED. */
struct ncu_launch {
    struct batch_kernel kernel;
    struct batch_launch row; /* without COLUMN_KERNEL */
    const char *id;
    const char *process_id;
    const char *process;
    const char *host;
    const char *time;
    const char *gpu_model;
    const char *capability;
    int64_t sms;
    int64_t clock_hz;      /* as measured */
    int64_t top_clock_khz; /* as the GPU is rated */
    bool may_be_cut;       /* the file ends in one of its numbers */
    bool is_aborted;       /* Nsight Compute could not profile it */
};

/* The launch lasts for the call. False ends the reading. */
typedef bool ncu_launch_visit(void *context, const struct ncu_launch *launch,
                              struct failure *failure);

/* The decimal mark of the first number that shows one, or 0. */
char ncu_launches_decimal_mark(struct text_file *file);

/* Visits every launch from the start of the file. `decimal_mark` may be 0. */
bool ncu_launches_read(struct text_file *file, char decimal_mark, ncu_launch_visit *visit,
                       void *context, struct failure *failure);

#endif
