/* A batch's first line. Only the batch reader uses this. */
#ifndef BANKWATCH_BATCH_HEADER_H
#define BANKWATCH_BATCH_HEADER_H

#include "batch.h"
#include "batch_read_status.h"
#include "failure.h"

#define BATCH_HEADER_MAX_COLUMNS 256
#define COLUMN_UNKNOWN COLUMN_COUNT

/* A batch with the memory behind it. */
struct batch_header {
    /* Comes first, so that a pointer to it is also one to this struct. Its `launch_count` is the
     * number that the header announces. */
    struct batch batch;
    struct cJSON *json; /* holds the texts */
    struct batch_kernel *kernels;
    struct stretch_kernel *stretch_kernels;
    struct batch_label labels[BATCH_MAX_LABELS], libraries[BATCH_MAX_LABELS];
    struct batch_problem problems[BATCH_MAX_PROBLEMS];
    enum batch_column cell_columns[BATCH_HEADER_MAX_COLUMNS]; /* what a row's cells are */
    size_t cell_count;
};

/* Fills a zeroed `header` with all but the launches. Whatever the result, the caller calls
 * batch_header_free. The failure does not name the line. */
enum batch_read_status batch_header_read(const char *line, size_t length,
                                         struct batch_header *header, struct failure *failure);

/* Frees what the header points to. */
void batch_header_free(struct batch_header *header);

#endif
