#include "joining.h"

static struct window_news news_of(const struct window *window, bool stands_for_gap)
{
    return (struct window_news){
        .bits = (window->row_count > 0 ? NEWS_HAS_ROWS : 0) |
                (window->began_untraced ? NEWS_BEGAN_UNTRACED : 0) |
                (window->outcomes[OUTCOME_PREEMPTED] > 0 ? NEWS_PREEMPTED : 0) |
                (stands_for_gap ? NEWS_STANDS_FOR_GAP : 0),
        .length_ns = window->end_ns - window->start_ns,
    };
}

enum window_status joining_run(const struct joining *joining, struct counter_rotation *rotation,
                               struct window *window, struct window_news *news)
{
    enum counted counted = joining->samples->counted;
    trace_select(joining->trace, joining->device, counted);
    bool stands_for_gap = rotation_open(rotation, counted, joining->trace);
    enum window_status status =
        window_join(window, joining->samples, joining->trace, stands_for_gap ? joining->gap_ns : 0);
    if (status != WINDOW_OK)
        return status;
    rotation_learn(rotation, window, joining->sms);
    *news = news_of(window, stands_for_gap);
    return WINDOW_OK;
}

enum window_status joining_run_without_samples(const struct trace *trace, int64_t start_ns,
                                               int64_t end_ns, int64_t gap_ns,
                                               struct window *window, struct window_news *news)
{
    enum window_status status = window_of_durations(window, trace, start_ns, end_ns, gap_ns);
    *news = news_of(window, true);
    return status;
}

bool joining_stays_untraced(struct window_news news, bool *was_untraced)
{
    bool is_untraced = news_is_untraced(news), is_again = is_untraced && *was_untraced;
    if (is_untraced || (news.bits & NEWS_HAS_ROWS))
        *was_untraced = is_untraced;
    return is_again;
}

const char *joining_explain(enum window_status status)
{
    return status == WINDOW_NO_MEMORY ? "out of memory" : "samples without times or counts";
}
