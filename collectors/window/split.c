#include "split.h"

#include <math.h>

#define FIT_ROUNDS 200

/* A kind below this share of a sample is mostly noise, and weighs less in the fit. */
#define NOISE_SHARE 0.02

/* From sample to sample, a steady kernel's mix varies by this much. A misfit within it is no sign
 * that a neighbour's share is wrong. */
#define JITTER 0.05

/* The share of what a neighbour took that may belong to this launch's prologue or epilogue, which
 * its own samples do not show: little if the neighbour's rate explains it, much if that is unknown.
 */
#define DOUBT_OF_EXPLAINED 0.03
#define DOUBT_OF_UNEXPLAINED 0.5

void traffic_add(struct traffic *total, const struct traffic *part, double factor)
{
    for (int kind = 0; kind < TRAFFIC_KINDS; kind++)
        total->of[kind] += factor * part->of[kind];
}

double traffic_wavefronts(const struct traffic *traffic)
{
    double wavefronts = 0;
    for (int kind = 0; kind < TRAFFIC_KINDS; kind++)
        wavefronts += traffic->of[kind];
    return wavefronts;
}

/* Never 0, so that a launch which only the slack puts in the sample can still claim some of it. */
static double likely_ns(const struct claim *claim)
{
    return claim->overlap_ns + CLOCK_SLACK_NS / 50.0;
}

static double longest_ns(const struct claim *claim)
{
    return claim->overlap_ns + CLOCK_SLACK_NS;
}

static struct traffic predict(const struct claim *claims, size_t count, const double *busy_ns)
{
    struct traffic predicted = {0};
    for (size_t i = 0; i < count; i++)
        traffic_add(&predicted, &claims[i].rate, busy_ns[i]);
    return predicted;
}

/* Finds for how long each launch was busy in the sample, such that the rates explain its counts.
 * The multiplicative update (as in Richardson-Lucy) keeps times positive, and keeps the ratio of
 * the overlaps where two launches' mixes are too alike to tell. */
static void fit_all_known(const struct traffic *counted, const struct claim *claims, size_t count,
                          double *busy_ns)
{
    double noise = NOISE_SHARE * traffic_wavefronts(counted);
    for (size_t i = 0; i < count; i++)
        busy_ns[i] = likely_ns(&claims[i]);
    for (int round = 0; round < FIT_ROUNDS; round++) {
        struct traffic predicted = predict(claims, count, busy_ns);
        double largest_step_ns = 0;
        for (size_t i = 0; i < count; i++) {
            double wanted = 0, weight = 0;
            for (int kind = 0; kind < TRAFFIC_KINDS; kind++) {
                if (claims[i].rate.of[kind] <= 0 || predicted.of[kind] <= 0)
                    continue;
                double seen = fmax(counted->of[kind], 0);
                double kind_weight = claims[i].rate.of[kind] / (seen + noise);
                wanted += kind_weight * seen / predicted.of[kind];
                weight += kind_weight;
            }
            if (weight <= 0)
                continue;
            double next_ns = fmin(busy_ns[i] * wanted / weight, longest_ns(&claims[i]));
            largest_step_ns = fmax(largest_step_ns, fabs(next_ns - busy_ns[i]));
            busy_ns[i] = next_ns;
        }
        if (largest_step_ns < 0.05)
            break;
    }
}

static void split_all_known(const struct traffic *counted, struct claim *claims, size_t count)
{
    double busy_ns[SPLIT_MAX_CLAIMS], all_likely_ns = 0;
    fit_all_known(counted, claims, count, busy_ns);
    struct traffic predicted = predict(claims, count, busy_ns);
    for (size_t i = 0; i < count; i++)
        all_likely_ns += likely_ns(&claims[i]);
    for (size_t i = 0; i < count; i++) {
        for (int kind = 0; kind < TRAFFIC_KINDS; kind++) {
            double part = predicted.of[kind] > 0
                              ? claims[i].rate.of[kind] * busy_ns[i] / predicted.of[kind]
                              : likely_ns(&claims[i]) / all_likely_ns;
            claims[i].share.of[kind] = part * counted->of[kind];
            double misfit = fabs(counted->of[kind] - predicted.of[kind]);
            double others_jitter = JITTER * (1 - part) * predicted.of[kind];
            claims[i].uncertain.of[kind] = fmax(misfit - others_jitter, 0);
        }
    }
}

/* Launches of known rate take what their overlap predicts, as far as the sample has it. The rest
 * goes to the others by time. */
static void split_some_unknown(const struct traffic *counted, struct claim *claims, size_t count)
{
    struct traffic rest = *counted;
    double unknown_ns = 0;
    for (size_t i = 0; i < count; i++) {
        struct claim *claim = &claims[i];
        if (claim->source == RATE_UNKNOWN) {
            unknown_ns += likely_ns(claim);
            continue;
        }
        double busy_ns = claim->overlap_ns, noise = NOISE_SHARE * traffic_wavefronts(&claim->rate);
        for (int kind = 0; kind < TRAFFIC_KINDS; kind++)
            if (claim->rate.of[kind] > noise)
                busy_ns = fmin(busy_ns, fmax(rest.of[kind], 0) / claim->rate.of[kind]);
        for (int kind = 0; kind < TRAFFIC_KINDS; kind++) {
            double due = claim->rate.of[kind] * busy_ns;
            claim->share.of[kind] = fmin(due, fmax(rest.of[kind], 0));
            claim->uncertain.of[kind] = due - claim->share.of[kind]; /* a neighbour may have it */
        }
        traffic_add(&rest, &claim->share, -1);
        claim->misplaced = traffic_wavefronts(&claim->rate) * fmin(busy_ns, CLOCK_SLACK_NS);
    }
    for (size_t i = 0; i < count; i++)
        if (claims[i].source == RATE_UNKNOWN)
            traffic_add(&claims[i].share, &rest, likely_ns(&claims[i]) / unknown_ns);
}

static bool run_together(const struct claim *left, const struct claim *right)
{
    return left->end_ns - right->start_ns > CLOCK_SLACK_NS &&
           right->end_ns - left->start_ns > CLOCK_SLACK_NS;
}

/* A fit is believed only for a launch that has samples of its own and merely borders on the other.
 * Otherwise all that the other can have made is uncertain, which is harmless if that is little. */
static void add_doubt(const struct traffic *counted, struct claim *claim, const struct claim *other)
{
    if (claim->source == RATE_OWN && !run_together(claim, other)) {
        double doubt = other->source == RATE_UNKNOWN ? DOUBT_OF_UNEXPLAINED : DOUBT_OF_EXPLAINED;
        claim->misplaced += doubt * traffic_wavefronts(&other->share);
        return;
    }
    for (int kind = 0; kind < TRAFFIC_KINDS; kind++) {
        double most = fabs(counted->of[kind]);
        if (other->source != RATE_UNKNOWN)
            most = fmin(most, 2 * other->rate.of[kind] * longest_ns(other));
        claim->uncertain.of[kind] += most;
    }
}

void split_sample(const struct traffic *counted, struct claim *claims, size_t claim_count)
{
    bool all_known = true;
    for (size_t i = 0; i < claim_count; i++) {
        claims[i].share = claims[i].uncertain = (struct traffic){0};
        claims[i].misplaced = 0;
        all_known = all_known && claims[i].source != RATE_UNKNOWN;
    }
    if (all_known)
        split_all_known(counted, claims, claim_count);
    else
        split_some_unknown(counted, claims, claim_count);
    for (size_t i = 0; i < claim_count; i++)
        for (size_t other = 0; other < claim_count; other++)
            if (other != i)
                add_doubt(counted, &claims[i], &claims[other]);
}
