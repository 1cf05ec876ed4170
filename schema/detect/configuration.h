/* Which runs of a workload were given the same problem, and so may be compared. Labels tell them
 * apart where they turn out to be settings, and so does the size of most kernels' work. */
#ifndef BANKWATCH_DETECT_CONFIGURATION_H
#define BANKWATCH_DETECT_CONFIGURATION_H

#include "evidence.h"

#define TRAITS_MAX_SIZES 48
#define TRAITS_MAX_LABELS BATCH_MAX_LABELS

/* A run may join the configuration of so many before it. */
#define CONFIGURATION_MEMORY 256

/* Which labels are settings shows in so many runs before it, and after it. */
#define CONFIGURATION_LOOK_BACK 48
#define CONFIGURATION_LOOK_AHEAD 16

#define SIZE_STEPS 8 /* in a doubling */

struct label_trait {
    uint32_t name, value; /* hashes; a name's lowest bit says that it sounds like an id */
};

/* The work per launch of a stem's kernels, in SIZE_STEPS. */
struct size_trait {
    uint32_t stem;
    uint16_t mean, most;
};

/* Zero-initialised is empty. */
struct run_traits {
    int64_t code;          /* as in struct observation */
    int64_t configuration; /* the caller's name for it */
    size_t label_count, size_count;
    struct label_trait labels[TRAITS_MAX_LABELS]; /* by rising name */
    struct size_trait sizes[TRAITS_MAX_SIZES];    /* by rising stem; the lowest, as a fair sample */
    int varied_stems;                             /* that ran in many shapes */
};

void traits_add_label(struct run_traits *traits, const char *name, const char *value);

/* Takes the shapes of all kernels of one stem. */
void traits_add_stem(struct run_traits *traits, int64_t stem, const struct evidence *shapes,
                     size_t count);

bool traits_input_varies(const struct run_traits *traits);

/* Whether most kernels that both have work on another size of problem. */
bool traits_sizes_differ(const struct run_traits *a, const struct run_traits *b);

/* The names of labels whose values part one configuration from another. */
struct setting_labels {
    uint32_t names[TRAITS_MAX_LABELS];
    size_t count;
};

/* As they show around runs[at]. The runs are in the order of time. */
struct setting_labels configuration_settings(const struct run_traits *runs, size_t count,
                                             size_t at);

bool traits_settings_differ(const struct setting_labels *settings, const struct run_traits *a,
                            const struct run_traits *b);

/* The latest run of the configuration that runs[at] joins, or NULL if it starts one. Those before
 * it must have theirs. */
const struct run_traits *configuration_find(const struct run_traits *runs, size_t count, size_t at);

/* 0 for none. */
int64_t code_of(const char *commit, const char *branch);

/* Whether a run on this branch is from no line of work that others share: its checkout was
 * changed, detached or unreadable. */
bool branch_is_private(const char *branch);

/* Whether it is named as a release's tag or branch is. */
bool branch_is_release(const char *branch);

#endif
