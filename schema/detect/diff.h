/* Where the time went between two sides: the change in time per unit of work, split into parts and
 * among kernels. docs/diff.md has the rules. The daemon and `diff` on files both use it. */
#ifndef BANKWATCH_DETECT_DIFF_H
#define BANKWATCH_DETECT_DIFF_H

#include "diff_why.h"

#define DIFF_BRIEF_ITEMS 10 /* in a check and in a regression */

enum diff_part {
    PART_SLOWER,
    PART_MORE_OFTEN,
    PART_NEW,
    PART_GONE,
    PART_IDLE,
    PART_COUNT
};
extern const char *const diff_part_names[PART_COUNT];

/* Why there is no number. */
enum diff_lack {
    DIFF_LACKS_NOTHING,
    DIFF_LACKS_BASE_COUNTS,
    DIFF_LACKS_HEAD_COUNTS,
    DIFF_LACKS_WHOLE_RUN,
    DIFF_LACKS_ONE_METHOD,
    DIFF_LACKS_ONE_SIZE,
    DIFF_LACKS_UNIT,
    DIFF_LACK_COUNT
};
struct diff_lack_wording {
    const char *code, *reason, *fix;
};
extern const struct diff_lack_wording diff_lacks[DIFF_LACK_COUNT];

/* A kernel on one side. Its time is a share of the base's time for a unit of work. */
struct item_side {
    const struct side_shape *shape; /* the one whose time changed most; NULL if it is not there */
    double time;
    double launches;    /* in the work that the base does in a second */
    double duration_ns; /* of a mean launch */
};

/* The shapes of one kernel that stayed, came or went. What came may have replaced `base`. */
struct diff_item {
    enum diff_part part; /* the one that has most of `change` */
    double change;       /* the time that it added, as a share of the base's */
    double slower;       /* ... by launches that take longer */
    struct item_side base, head;
    struct why why; /* of a slower kernel */
};

/* Owns only the array of items. The rest stays with the sides. */
struct diff {
    const struct diff_side *base, *head;
    enum diff_lack lack;
    bool is_across_models;    /* of GPU; the change is then not the code's alone */
    bool is_of_clock;         /* the kernels are slower, by about as much as the clock is lower */
    double change;            /* 0.07 for 7% more time. This and the rest are NAN with a lack */
    double uncertainty;       /* of `change`: one standard error */
    double parts[PART_COUNT]; /* they sum to `change`; idle time is NAN for exact runs */
    double unit_share;        /* of the base's kernels' time, what is in the unit of work */
    struct diff_item *items;  /* by falling change */
    size_t item_count;
};

/* Settles the sides and compares them. False without memory. Either way the caller calls
 * diff_free. */
bool diff_sides(struct diff_side *base, struct diff_side *head, struct diff *diff);

/* The one that adds most to a rise, or takes most off in a fall. */
enum diff_part diff_largest_part(const struct diff *diff);

/* Appends a sentence on where a change comes from. */
void diff_append_summary(struct buffer *text, const struct diff *diff);

/* Appends its fields as members of an open JSON object, with the `most_items` items whose change
 * is largest either way. The caller checks `json->failed`. */
void diff_write(struct buffer *json, const struct diff *diff, size_t most_items);

void diff_free(struct diff *diff);

#endif
