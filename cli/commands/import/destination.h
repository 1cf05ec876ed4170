/* Sends an import's batches to the daemon or to standard output, and shows its progress. */
#ifndef BANKWATCH_DESTINATION_H
#define BANKWATCH_DESTINATION_H

#include "batch.h"
#include "http_client.h"
#include "text_file.h"

struct destination {
    struct http_client *client; /* NULL for standard output */
    bool is_broken;             /* no further file would get through */
    struct failure breakage;    /* why the latest batch was not sent; "" if it was */
    bool shows_progress;
    bool has_progress_line;
    int64_t shown_ns;
    /* Of the current file. */
    const char *name;
    struct text_file *file;
    size_t launches_read;
    size_t new_launches;
    size_t known_launches; /* that the daemon had already */
    size_t new_batches;
    char run[BATCH_MAX_ID_BYTES + 1]; /* of the first batch, as are the next two */
    char workload[BATCH_MAX_TEXT_BYTES + 1];
    int64_t time_ns;
    bool has_other_runs;
};

/* Both stay the caller's. */
void destination_begin_file(struct destination *destination, const char *name,
                            struct text_file *file);

/* `text` is the batch as it was saved, or NULL to write it out. */
bool destination_send(struct destination *destination, const struct batch *batch,
                      const struct buffer *text, struct failure *failure);

/* Counts launches and, on a terminal, keeps one line up to date. */
void destination_show_progress(struct destination *destination, const char *activity,
                               size_t more_launches);
void destination_clear_progress(struct destination *destination);

/* Says what became of the current file. */
void destination_report(struct destination *destination);

#endif
