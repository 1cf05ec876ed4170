/* Turns Nsight Compute's CSV into batches.
 *
 * The file is read twice, in constant memory: once to check all of it and to hash its launches, and
 * once to make the batches, whose ids come from that hash. So a bad file gives no batch, and a file
 * that is saved in another way gives the same ones. */
#ifndef BANKWATCH_NCU_BATCHES_H
#define BANKWATCH_NCU_BATCHES_H

#include "batch.h"
#include "text_file.h"

#define NCU_MAX_LINE_BYTES (64 * 1024 * 1024)

/* What the first reading found. */
struct ncu_survey {
    char decimal_mark; /* or 0 */
    uint64_t hash;
    size_t launches;
    size_t aborted_launches;    /* that Nsight Compute could not profile; not among `launches` */
    size_t impossible_launches; /* with more conflicts than wavefronts, which are left unmeasured */
    size_t partial_launches;    /* that lack a count of loads or stores which another one has */
    bool may_be_cut;            /* the file ends in a number, with no line's end */
    bool has_conflicts;
    bool has_degree;                        /* some launch has conflicts and their wavefronts */
    bool has_loss;                          /* ... or all that lost_seconds needs */
    bool lacks_gpu_model;                   /* some launch does */
    char process[BATCH_MAX_TEXT_BYTES + 1]; /* the first launch's, or "" */
    int64_t time_ns;                        /* likewise, or NOT_MEASURED */
};

struct ncu_options {
    struct batch_run run;  /* its id may be NULL, for one from the hash */
    const char *gpu_model; /* for launches that have none; may be NULL */
    int64_t time_ns;
};

struct ncu_listener {
    void (*take_launch)(void *context); /* for showing progress */
    bool (*take_batch)(void *context, const struct batch *batch, struct failure *failure);
    void *context;
};

/* `decimal_mark` is '.', ',' or 0 to find out. `failure` does not name the file. */
bool ncu_survey(struct text_file *file, char decimal_mark, const struct ncu_listener *listener,
                struct ncu_survey *survey, struct failure *failure);

bool ncu_make_batches(struct text_file *file, const struct ncu_survey *survey,
                      const struct ncu_options *options, const struct ncu_listener *listener,
                      struct failure *failure);

#endif
