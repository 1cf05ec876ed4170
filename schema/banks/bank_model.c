#include "bank_model.h"

/* Whether each lane wants the same as the lane `distance` from it, wherever both take part. */
static bool is_paired(const struct bank_request *request, uint32_t distance)
{
    FOR_EACH_LANE (lane, request->lanes)
        if ((request->lanes >> (lane ^ distance) & 1) &&
            request->addresses[lane] != request->addresses[lane ^ distance])
            return false;
    return true;
}

/* A wide load whose lanes come in like pairs has half as much to deliver, so two phases merge. */
static uint32_t lanes_in_phase(const struct bank_request *request)
{
    if (request->bytes <= BANK_BYTES)
        return WARP_LANES;
    bool merges =
        request->access == ACCESS_LOAD && (is_paired(request, 1) || is_paired(request, 2));
    return BANK_COUNT * BANK_BYTES / request->bytes * (merges ? 2 : 1);
}

/* Wide lanes are aligned, so two share all of their banks or none, and the first stands for all.
 * Lanes get one word together, but change it atomically in turn. */
static int serve_phase(const struct bank_request *request, uint32_t lanes, uint32_t *conflicting)
{
    uint32_t words[BANK_COUNT][WARP_LANES], bank_lanes[BANK_COUNT] = {0};
    int depths[BANK_COUNT] = {0}, wavefronts = 0;
    FOR_EACH_LANE (lane, lanes) {
        uint32_t word = request->addresses[lane] / BANK_BYTES, bank = word % BANK_COUNT;
        int at = 0;
        for (words[bank][depths[bank]] = word; words[bank][at] != word;)
            at++;
        depths[bank] += at == depths[bank] || request->access == ACCESS_ATOMIC;
        bank_lanes[bank] |= 1U << lane;
        if (depths[bank] > 1)
            *conflicting |= bank_lanes[bank];
        if (depths[bank] > wavefronts)
            wavefronts = depths[bank];
    }
    return wavefronts;
}

static struct bank_cost serve(const struct bank_request *request, uint32_t *conflicting)
{
    struct bank_cost cost = {0};
    uint32_t width = lanes_in_phase(request);
    for (uint32_t first = 0; first < WARP_LANES; first += width) {
        uint32_t lanes = request->lanes & UINT32_MAX >> (WARP_LANES - width) << first;
        cost.wavefronts += serve_phase(request, lanes, conflicting);
        cost.ideal += lanes != 0;
    }
    return cost;
}

struct bank_cost bank_cost_of(const struct bank_request *request)
{
    return serve(request, &(uint32_t){0});
}

uint32_t bank_conflicting_lanes(const struct bank_request *request)
{
    uint32_t lanes = 0;
    serve(request, &lanes);
    return lanes;
}
