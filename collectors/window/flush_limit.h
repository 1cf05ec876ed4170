/* Keeps CUPTI from chasing the job for good.
 *
 * A flush goes on until it has caught up with the job's launches, and a fast graph can stay ahead
 * of it without end, with ever more memory. So none should begin while launches flood in. One that
 * a flood overtakes is cut, which costs its window. All times are monotonic. */
#ifndef BANKWATCH_FLUSH_LIMIT_H
#define BANKWATCH_FLUSH_LIMIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "times.h"

/* A flood is over at most this long after the job's last launch. */
#define FLUSH_LIMIT_EBB_NS (15 * MILLISECOND_NS)

/* Zero-initialised is a trace's start. */
struct flush_limit {
    int64_t read_ns;  /* when a slow reader would be through with the buffers so far */
    int64_t began_ns; /* of the flush under way, or 0 */
    unsigned buffers; /* since then */
    bool is_cut;
};

/* Whether CUPTI may have another buffer. After one refusal, it gets none. */
bool flush_limit_allows_buffer(struct flush_limit *limit, size_t bytes, int64_t now_ns);

bool flush_limit_is_flooded(const struct flush_limit *limit, int64_t now_ns);

/* Call before each call that may flush, and with 0 after it. */
void flush_limit_set_flush(struct flush_limit *limit, int64_t began_ns);

#endif
