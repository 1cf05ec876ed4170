/* What one launch's addresses say about its kernel: layouts that would remove conflicts, and races.
 * docs/batches.md has the format. Like a batch's other types, these own nothing. */
#ifndef BANKWATCH_EXPLANATION_H
#define BANKWATCH_EXPLANATION_H

#include "batch.h"

#define WARP_LANES 32
#define BATCH_MAX_FIXES 16
#define BATCH_MAX_RACES 16

/* As in struct batch_line. */
struct batch_place {
    const char *file;
    int64_t line, offset;
};

enum batch_fix_kind {
    FIX_PAD,
    FIX_SWIZZLE,

    /* Obstacles: why no layout helps. */
    FIX_CONTENDED, /* atomics meet in one cell */
    FIX_DATA,      /* the indices differ from block to block */
    FIX_NONE,      /* what suits one access spoils another */
    FIX_KIND_COUNT
};
extern const char *const batch_fix_names[FIX_KIND_COUNT];

/* Where the byte at offset x of an array goes. All zero leaves it where it is. */
struct batch_layout {
    int64_t row_bytes, pad_bytes; /* x + x / row_bytes * pad_bytes */
    int64_t bits, base, shift;    /* x ^ (x >> shift & (2^bits - 1) << base) */
};

/* For one array. */
struct batch_fix {
    enum batch_fix_kind kind;
    const char *array_name;           /* NULL unless the binary has its symbol */
    int64_t array_start, array_bytes; /* without one, the part that was seen in use */
    int64_t element_bytes;            /* a guess, from the widths of its accesses */
    struct batch_layout layout;
    int64_t added_bytes;
    double degree_before, degree;  /* of the whole kernel, with no other change */
    int64_t blocks_before, blocks; /* that fit on a multiprocessor */

    /* Its worst request. A lane that takes no part is NOT_MEASURED. */
    struct batch_place place;
    enum batch_access access;
    int64_t access_bytes, access_form; /* the second is an enum bank_form */
    int64_t addresses_before[WARP_LANES], addresses[WARP_LANES];
};

/* A store that loses other threads' updates. */
struct batch_race {
    struct batch_place place;
    bool is_certain; /* else it may set a flag, or be done under a lock */
};

struct batch_explanation {
    struct batch_fix fixes[BATCH_MAX_FIXES]; /* the array with the most conflicts first */
    struct batch_race races[BATCH_MAX_RACES];
    size_t fix_count, race_count;
};

/* The whole numbers of a fix. */
struct fix_field {
    const char *name;
    size_t offset;
    int64_t least, most; /* the first is NOT_MEASURED where it may be unknown */
    unsigned kinds;      /* a bit for each kind that has it */
};
extern const struct fix_field fix_fields[];
extern const size_t fix_field_count;

bool batch_place_is_same(const struct batch_place *a, const struct batch_place *b);

/* Append members to an open JSON object. The last is a kernel's `fixes` and `races`. */
void explanation_write_fix(struct buffer *json, const struct batch_fix *fix);
void explanation_write_race(struct buffer *json, const struct batch_race *race);
void explanation_write(struct buffer *json, const struct batch_explanation *explanation);

#endif
