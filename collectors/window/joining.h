/* The last step of a window, the same in a job and in a node's sampler. */
#ifndef BANKWATCH_JOINING_H
#define BANKWATCH_JOINING_H

#include "counter_rotation.h"

/* These numbers travel in protocol.h's DONE. */
enum news_bit {
    NEWS_HAS_ROWS = 1 << 0,
    NEWS_BEGAN_UNTRACED = 1 << 1,
    NEWS_PREEMPTED = 1 << 2,
    NEWS_STANDS_FOR_GAP = 1 << 3, /* and not only for itself */
};

/* What a job must know of a window to pace the next. */
struct window_news {
    unsigned bits;
    int64_t length_ns;
};

/* It saw traffic, and no launch that could have caused it. */
static inline bool news_is_untraced(struct window_news news)
{
    return (news.bits & NEWS_BEGAN_UNTRACED) && !(news.bits & NEWS_HAS_ROWS);
}

struct joining {
    const struct samples *samples;
    struct trace *trace; /* is reduced to the launches on `device` */
    int device;
    int64_t sms;
    int64_t gap_ns; /* the job's time that no window stands for yet */
};

/* window_join, with what the rotation says and learns. The news is set on WINDOW_OK. */
enum window_status joining_run(const struct joining *joining, struct counter_rotation *rotation,
                               struct window *window, struct window_news *news);

/* The same for a window between two times in which no counters were read. `trace` has been through
 * trace_select. */
enum window_status joining_run_without_samples(const struct trace *trace, int64_t start_ns,
                                               int64_t end_ns, int64_t gap_ns,
                                               struct window *window, struct window_news *news);

/* Whether the job should be told that its launches go untraced. One window with traffic and no
 * launch does not show that: any job can have one, and the next has a longer lead. `was_untraced`
 * starts as false, and is kept from one window of a GPU to the next. */
bool joining_stays_untraced(struct window_news news, bool *was_untraced);

/* For any other status than WINDOW_OK. */
const char *joining_explain(enum window_status status);

#endif
