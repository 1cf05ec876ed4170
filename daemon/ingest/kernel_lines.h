/* Figures by kernel and shape, within one workload and GPU model. */
#ifndef BANKWATCH_KERNEL_LINES_H
#define BANKWATCH_KERNEL_LINES_H

#include "packing.h"

#define NO_SHAPE 0

/* What some batches add up to. */
struct total {
    int64_t last_ns; /* the latest one's time; NOT_MEASURED if there was none */
    struct figures figures;
};

struct total total_empty(void);
void total_add(struct total *total, const struct total *part);

struct kernel_ref {
    int64_t id;
    int64_t number; /* from 0 within its workload */
    int64_t name_id;
};

struct kernel_line {
    struct kernel_ref kernel;
    int64_t shape_id;
    struct total total;
};

/* Zero-initialised is empty. */
struct kernel_lines {
    struct kernel_line *items; /* owned */
    size_t count, capacity;
    bool lacks_memory;
};

void kernel_lines_add(struct kernel_lines *lines, const struct kernel_line *line);

/* Orders them by name and shape, and adds up those with the same. */
void kernel_lines_sort(struct kernel_lines *lines);

/* Appends them. No lines are no bytes. */
void kernel_lines_pack(struct buffer *bytes, const struct kernel_lines *lines);

/* Adds the packed lines. False if the bytes are damaged. */
bool kernel_lines_unpack(struct kernel_lines *lines, struct unpacking bytes);

#endif
