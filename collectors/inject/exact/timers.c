#include "timers.h"

#include "times.h"

static struct timer_mark *mark_of(const struct timers *timers, CUevent event)
{
    return map_find(&timers->marks, MAP_BYTES((uintptr_t){(uintptr_t)event}));
}

bool timers_will_mark(const struct timers *timers, const struct hook *hook)
{
    return hook->event == HOOK_EVENT_RECORDING && mark_of(timers, hook->events[0]);
}

static void correct(const struct timer_mark *start, const struct timer_mark *end, float *reading_ms)
{
    if (!start || !end || end->slowed <= start->slowed || end->untimed != start->untimed)
        return;
    float busy_ms = (float)(end->busy_ns - start->busy_ns) / MILLISECOND_NS;
    *reading_ms = busy_ms < *reading_ms ? busy_ms : *reading_ms;
}

void timers_follow(struct timers *timers, const struct hook *hook)
{
    struct timer_mark *mark = mark_of(timers, hook->events[0]);
    if (hook->event == HOOK_TIME_READ) {
        correct(mark, mark_of(timers, hook->events[1]), hook->reading_ms);
        timers->is_running = false;
    } else if (hook->event == HOOK_EVENT_MADE && hook->is_timing) {
        map_add(&timers->marks, MAP_BYTES((uintptr_t){(uintptr_t)hook->events[0]}), sizeof *mark,
                NULL);
    } else if (hook->event == HOOK_EVENT_MADE && mark) { /* the handle of one that is gone */
        map_remove(&timers->marks, mark);
    } else if (mark) {
        *mark = timers->now;
        timers->is_running = true;
    }
}
