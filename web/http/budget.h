/* An amount that requests share, such as bytes of memory. Any thread may take and give. */
#ifndef BANKWATCH_BUDGET_H
#define BANKWATCH_BUDGET_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct budget {
    size_t limit;
    size_t taken;
    struct budget_claim *queue; /* those who wait, oldest first */
    pthread_mutex_t mutex;
};

#define BUDGET(amount)                                                                             \
    {                                                                                              \
        .limit = (amount), .mutex = PTHREAD_MUTEX_INITIALIZER                                      \
    }

/* Takes `amount` if that leaves `spare` for others. */
bool budget_take(struct budget *budget, size_t amount, size_t spare);

/* Takes `amount`, waiting up to `patience_ns` for it. Callers are served in order, so small claims
 * cannot starve a large one. */
bool budget_await(struct budget *budget, size_t amount, int64_t patience_ns);

void budget_give(struct budget *budget, size_t amount);

/* Waits up to `patience_ns` until all has been given back. */
bool budget_await_idle(struct budget *budget, int64_t patience_ns);

#endif
