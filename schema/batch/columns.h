/* What is known of each number that a launch can have. The table itself is columns.def. */
#ifndef BANKWATCH_COLUMNS_H
#define BANKWATCH_COLUMNS_H

#include <stdint.h>

enum batch_column {
#define COLUMN(id, ...) COLUMN_##id,
#include "columns.def"
    COLUMN_COUNT
};

/* A set of columns is a uint32_t of these. */
#define COLUMN_BIT(column) (UINT32_C(1) << (column))
_Static_assert(COLUMN_COUNT <= 32, "a set of columns needs more bits");

enum column_unit {
    UNIT_COUNT,
    UNIT_NANOSECONDS,
    UNIT_BYTES,
};

/* A GPU can read only some counters at once, so the library takes turns between these passes. */
enum column_pass {
    PASS_SAMPLED_LOADS_AND_STORES = 1,
    PASS_SAMPLED_ALL_TRAFFIC = 2,
    PASS_EXACT_LOADS_AND_STORES = 4,
    PASS_EXACT_ALL_TRAFFIC = 8,
    PASSES_SAMPLED = PASS_SAMPLED_LOADS_AND_STORES | PASS_SAMPLED_ALL_TRAFFIC,
    PASSES_EXACT = PASS_EXACT_LOADS_AND_STORES | PASS_EXACT_ALL_TRAFFIC,
    PASSES_LOADS_AND_STORES = PASS_SAMPLED_LOADS_AND_STORES | PASS_EXACT_LOADS_AND_STORES,
    PASSES_ALL_TRAFFIC = PASS_SAMPLED_ALL_TRAFFIC | PASS_EXACT_ALL_TRAFFIC,
};

/* How the count of a sample that spans several launches is divided among them. */
enum column_split {
    SPLIT_BY_TIME,    /* by how long each launch ran during the sample */
    SPLIT_BY_TRAFFIC, /* by each launch's rate of shared-memory work */
};

/* Whether kernels, runs and the other lists give the column's total, under the column's name. */
enum column_summing {
    UNSUMMED,
    SUMMED,
};

#define COLUMN_MAX_NCU_NAMES 3

struct column {
    const char *name; /* in batches, in the API and in the database */
    const char *meaning;
    enum column_summing summing;
    enum column_unit unit;

    /* What CUPTI and Nsight Compute call it. NULL if it is no hardware counter. */
    const char *metric;
    const char *divisor; /* a metric that divides it into cycles, or NULL; none such is imported */
    /* Other names that Nsight Compute has had for it, best first. */
    const char *ncu_names[COLUMN_MAX_NCU_NAMES];

    unsigned passes;         /* the column_passes in which the library reads `metric` */
    enum column_split split; /* matters only in the sampled passes */

    /* A column that includes this one's count, and so cannot be less. 0 if there is none. */
    enum batch_column part_of;
};

extern const struct column batch_columns[COLUMN_COUNT];

/* The first column whose cell is above that of the column it is part of; 0 if there is none. */
enum batch_column columns_find_impossible(const int64_t cells[COLUMN_COUNT]);

/* Rounds an estimate to so many significant bits, which is by 0.2% at most. A column of such cells
 * takes a third of the room in a database, whose format has this number. */
#define ROUNDED_BITS 9
static inline int64_t column_round(int64_t cell)
{
    int shift = cell >> ROUNDED_BITS > 0 ? 64 - ROUNDED_BITS - __builtin_clzll((uint64_t)cell) : 0;
    if (shift == 0)
        return cell;
    return ((cell >> shift) + (cell >> 62 ? 0 : cell >> (shift - 1) & 1)) << shift;
}

#endif
