/* A batch: launches of one process on one GPU, the unit that is spooled, shipped and stored.
 * docs/batches.md has the format.
 *
 * These types own nothing: every pointer belongs to whoever filled them in. An absent text is NULL
 * and an absent number NOT_MEASURED, never 0. */
#ifndef BANKWATCH_BATCH_H
#define BANKWATCH_BATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "buffer.h"
#include "columns.h"
#include "map.h"

#define BATCH_FORMAT 1
#define NOT_MEASURED INT64_C(-1)

/* Limits that writers keep to and readers enforce. Lengths leave out the terminator. */
#define BATCH_MAX_BYTES (32 * 1024 * 1024)
#define BATCH_MAX_LAUNCHES 500000
#define BATCH_MAX_KERNELS 20000
#define BATCH_MAX_ID_BYTES 128
#define BATCH_MAX_TEXT_BYTES 1024
#define BATCH_MAX_SYMBOL_BYTES 65536
#define BATCH_MAX_LABELS 64 /* and libraries */
#define BATCH_MAX_PROBLEMS 64
#define BATCH_MAX_LINES 1000 /* of one `kernels` entry */

enum batch_method {
    METHOD_SAMPLED,
    METHOD_EXACT,
    METHOD_IMPORTED,
    METHOD_COUNT
};
extern const char *const batch_method_names[METHOD_COUNT];

struct batch_label {
    const char *name;
    const char *value;
};

struct batch_run {
    const char *id;
    const char *workload;
    const char *job;
    const char *user;
    const char *account; /* a claim, which only a node's shipper can verify */
    const char *cluster;
    const char *commit;
    int64_t commit_time_ns; /* later for a commit than for its ancestors; 0 if absent */
    const char *branch;
    const struct batch_label *labels;
    size_t label_count;
};

/* Of one multiprocessor. 0 where unknown. */
struct sm_limits {
    int64_t threads, blocks, registers, shared_bytes;
    int64_t reserved_bytes; /* of shared memory, for each block */
};

struct batch_source {
    const char *host;
    int64_t rank;
    const char *gpu_uuid;
    const char *gpu_model;
    int64_t sms;
    double clock_mhz; /* NAN if absent */
    const char *driver;
    double dram_gb_per_s; /* the most that its memory can move; absent unless above 0 */
    struct sm_limits sm_limits;
    const struct batch_label *libraries; /* that the process has loaded, with their versions */
    size_t library_count;
};

/* Stored lines name their access by these numbers: append only. */
enum batch_access {
    ACCESS_OTHER,
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC,
    ACCESS_MATRIX, /* ldmatrix and stmatrix */
    ACCESS_COPY,   /* cp.async */
    ACCESS_COUNT
};
extern const char *const batch_access_names[ACCESS_COUNT];

/* One kind of shared-memory access on one source line or, without line tables, at one instruction.
 */
struct batch_line {
    const char *file;
    int64_t line;
    int64_t offset; /* in bytes from the kernel's start; only where there is no file */
    enum batch_access access;
    int64_t wavefronts;
    int64_t excess_wavefronts; /* those that its addresses' conflicts added */
};

/* A symbol launched in one shape. */
struct batch_kernel {
    const char *symbol;
    int64_t grid[3]; /* all three, or none, NOT_MEASURED; likewise `block` */
    int64_t block[3];
    int64_t shared_bytes;
    int64_t registers;   /* per thread; absent unless above 0 */
    int64_t local_bytes; /* per thread, for spills and the stack; absent unless has_local_bytes */
    double represents;   /* real launches that its rows stand for; NAN means just themselves */
    bool has_local_bytes;
    const struct batch_line *lines;
    size_t line_count;
    const struct batch_explanation *explanation; /* or NULL; see explanation.h */
};

struct batch_launch {
    int64_t cells[COLUMN_COUNT]; /* NOT_MEASURED where null or not among the batch's columns */
};

struct stretch_kernel {
    struct batch_kernel kernel; /* its symbol and shape; nothing from `represents` on is read */
    int64_t launches;           /* at least 1 */
    int64_t busy_ns;            /* kernels that overlap share that time equally */
};

/* Every launch on the GPU over a time, as sums. It is apart from the rows, and adds to no total. */
struct batch_stretch {
    int64_t span_ns;    /* `idle_ns` and every `busy_ns` add up to it; 0 if there is no stretch */
    int64_t idle_ns;    /* in which no kernel ran */
    int64_t steps;      /* how often the launches repeated in it; 0 if they were not seen to */
    double uncertainty; /* the standard error of its time per work, as a share of that */
    const struct stretch_kernel *kernels;
    size_t kernel_count;
};

/* Why something went unmeasured. */
struct batch_problem {
    const char *code;
    const char *message;
};

/* Whether the library keeps CUPTI attached to the job, and why. It is no problem. */
struct batch_attachment {
    const char *mode; /* "attached", "visiting" or "left"; NULL if the batch does not say */
    const char *reason;
};

struct batch {
    const char *id;
    int64_t time_ns; /* what COLUMN_START_NS counts from */
    int64_t sent_ns; /* its sender's clock as it sent it, or 0; no part of the format */
    enum batch_method method;
    struct batch_run run;
    struct batch_source source;
    uint32_t columns; /* COLUMN_BITs, COLUMN_KERNEL among them */
    const struct batch_kernel *kernels;
    size_t kernel_count;
    const struct batch_launch *launches;
    size_t launch_count;
    const struct batch_problem *problems;
    size_t problem_count;
    struct batch_attachment attachment;
    struct batch_stretch stretch; /* it began at `time_ns` */
};

/* Whether `id` may name a batch or a run: [A-Za-z0-9][A-Za-z0-9_.:+-]{0,127}. */
bool batch_id_is_valid(const char *id);

/* The key of a kernel's symbol, shape, registers and local memory, for a map. It points into
 * `kernel`. */
struct map_key batch_kernel_key(const struct batch_kernel *kernel);

/* A launch with every cell NOT_MEASURED. */
struct batch_launch batch_launch_unmeasured(void);

/* Appends a grid or a block as a member of an open JSON object: an array, or null. */
void batch_write_dimensions(struct buffer *json, const char *key, const int64_t dimensions[3]);

/* Appends a line's fields as members of an open JSON object. */
void batch_write_line(struct buffer *json, const struct batch_line *line);

/* Appends a problem as the API gives it: an object, or null if it has no code. */
void batch_write_problem(struct buffer *json, const char *key, const struct batch_problem *problem);

/* Appends the batch as JSON Lines. The caller checks `text->failed`. */
void batch_write(struct buffer *text, const struct batch *batch);

#endif
