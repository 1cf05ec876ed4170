#include "joining.h"

enum window_status joining_run(const struct joining *joining, struct counter_rotation *rotation,
                               struct window *window, struct window_news *news)
{
    enum counted counted = joining->samples->counted;
    bool stands_for_gap = rotation_stands_for_gap(rotation, counted);
    trace_select(joining->trace, joining->device, counted);
    enum window_status status =
        window_join(window, joining->samples, joining->trace, stands_for_gap ? joining->gap_ns : 0);
    if (status != WINDOW_OK)
        return status;
    rotation_learn(rotation, window, joining->sms);
    news->length_ns = window->end_ns - window->start_ns;
    news->bits = (window->row_count > 0 ? NEWS_HAS_ROWS : 0) |
                 (window->began_untraced ? NEWS_BEGAN_UNTRACED : 0) |
                 (window->outcomes[OUTCOME_PREEMPTED] > 0 ? NEWS_PREEMPTED : 0) |
                 (stands_for_gap ? NEWS_STANDS_FOR_GAP : 0);
    return WINDOW_OK;
}

const char *joining_explain(enum window_status status)
{
    return status == WINDOW_NO_MEMORY ? "out of memory" : "samples without times or counts";
}
