#include "budget.h"

#include <time.h>

#include "times.h"

/* On the stack of the thread that waits. */
struct budget_claim {
    size_t amount;
    bool is_granted;
    pthread_cond_t granted;
    struct budget_claim *next;
};

bool budget_take(struct budget *budget, size_t amount, size_t spare)
{
    pthread_mutex_lock(&budget->mutex);
    size_t left = budget->limit - budget->taken;
    bool fits = amount <= left && spare <= left - amount;
    if (fits)
        budget->taken += amount;
    pthread_mutex_unlock(&budget->mutex);
    return fits;
}

static void grant_claims(struct budget *budget)
{
    for (struct budget_claim *claim;
         (claim = budget->queue) && claim->amount <= budget->limit - budget->taken;) {
        budget->queue = claim->next;
        budget->taken += claim->amount;
        claim->is_granted = true;
        pthread_cond_signal(&claim->granted);
    }
}

/* Where the queue points to `claim`; for NULL, its end. */
static struct budget_claim **link_to(struct budget *budget, const struct budget_claim *claim)
{
    struct budget_claim **link = &budget->queue;
    while (*link && *link != claim)
        link = &(*link)->next;
    return link;
}

bool budget_await(struct budget *budget, size_t amount, int64_t patience_ns)
{
    struct budget_claim claim = {.amount = amount};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&claim.granted, &attributes);
    pthread_condattr_destroy(&attributes);
    int64_t until_ns = time_monotonic_ns() + patience_ns;
    struct timespec until = {until_ns / SECOND_NS, until_ns % SECOND_NS};

    pthread_mutex_lock(&budget->mutex);
    *link_to(budget, NULL) = &claim;
    grant_claims(budget);
    while (!claim.is_granted && pthread_cond_timedwait(&claim.granted, &budget->mutex, &until) == 0)
        continue;
    if (!claim.is_granted) {
        *link_to(budget, &claim) = claim.next;
        grant_claims(budget);
    }
    pthread_mutex_unlock(&budget->mutex);
    pthread_cond_destroy(&claim.granted);
    return claim.is_granted;
}

void budget_give(struct budget *budget, size_t amount)
{
    pthread_mutex_lock(&budget->mutex);
    budget->taken -= amount;
    grant_claims(budget);
    pthread_mutex_unlock(&budget->mutex);
}

bool budget_await_idle(struct budget *budget, int64_t patience_ns)
{
    bool is_idle = budget_await(budget, budget->limit, patience_ns);
    if (is_idle)
        budget_give(budget, budget->limit);
    return is_idle;
}
