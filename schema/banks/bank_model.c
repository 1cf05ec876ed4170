#include "bank_model.h"

#define LINE_BYTES (BANK_COUNT * BANK_BYTES)

static uint32_t lanes_from(uint32_t first, uint32_t count)
{
    return UINT32_MAX >> (WARP_LANES - count) << first;
}

/* Whether each of `lanes` wants the same as the one `distance` from it, wherever both take part. */
static bool is_paired(const struct bank_request *request, uint32_t lanes, uint32_t distance)
{
    FOR_EACH_LANE (lane, lanes)
        if ((lanes >> (lane ^ distance) & 1) &&
            request->addresses[lane] != request->addresses[lane ^ distance])
            return false;
    return true;
}

/* Wide lanes are aligned, so two share all of their banks or none, and the first stands for all.
 * Lanes get one word together, but atomics and copies change it in turn. */
static int serve_phase(const struct bank_request *request, uint32_t lanes, uint32_t *conflicting)
{
    uint32_t words[BANK_COUNT][WARP_LANES], bank_lanes[BANK_COUNT] = {0};
    int depths[BANK_COUNT] = {0}, wavefronts = 0;
    bool takes_turns = (request->access == ACCESS_ATOMIC && request->form != FORM_COUNTING) ||
                       request->access == ACCESS_COPY;
    FOR_EACH_LANE (lane, lanes) {
        uint32_t word = request->addresses[lane] / BANK_BYTES, bank = word % BANK_COUNT;
        int at = 0;
        for (words[bank][depths[bank]] = word; words[bank][at] != word;)
            at++;
        depths[bank] += at == depths[bank] || takes_turns;
        bank_lanes[bank] |= 1U << lane;
        if (depths[bank] > 1)
            *conflicting |= bank_lanes[bank];
        if (depths[bank] > wavefronts)
            wavefronts = depths[bank];
    }
    return wavefronts;
}

/* A wide load whose lanes come in like pairs has half as much to deliver. Two of its phases then
 * merge, but only if they fit into one wavefront. */
static void serve_two_phases(const struct bank_request *request, uint32_t first, uint32_t width,
                             struct bank_cost *cost, uint32_t *conflicting)
{
    uint32_t low = request->lanes & lanes_from(first, width);
    uint32_t high = request->lanes & lanes_from(first + width, width), both = low | high;
    bool may_merge = both && request->access == ACCESS_LOAD &&
                     (is_paired(request, both, 1) || is_paired(request, both, 2));
    cost->ideal += may_merge ? 1 : (low != 0) + (high != 0);
    if (may_merge && serve_phase(request, both, &(uint32_t){0}) == 1)
        cost->wavefronts++;
    else
        cost->wavefronts +=
            serve_phase(request, low, conflicting) + serve_phase(request, high, conflicting);
}

/* A wavefront moves a part of one line of global memory into one line of shared memory, and can
 * swap its 16-byte pieces only as an XOR of their places would. */
static struct bank_cost serve_past_cache(const struct bank_request *request, uint32_t *conflicting)
{
    uint32_t moves[WARP_LANES], lines = 0;
    int count = 0;
    FOR_EACH_LANE (lane, request->lanes) {
        uint32_t source = request->sources[lane] ^ lane, address = request->addresses[lane];
        int at = 0;
        moves[count] = address / LINE_BYTES << 7 | source / 8 << 2 | ((source ^ address / 16) & 3);
        while (moves[at] != moves[count])
            at++;
        *conflicting |= at == count && (lines >> source / 8 & 1) ? 1U << lane : 0;
        count += at == count;
        lines |= 1U << source / 8;
    }
    return (struct bank_cost){count, __builtin_popcount(lines)};
}

static struct bank_cost serve(const struct bank_request *request, uint32_t *conflicting)
{
    struct bank_cost cost = {0};
    if (request->form == FORM_PAST_CACHE)
        return serve_past_cache(request, conflicting);
    uint32_t width = LINE_BYTES / request->bytes;
    if (width >= WARP_LANES)
        cost = (struct bank_cost){serve_phase(request, request->lanes, conflicting),
                                  request->lanes != 0};
    for (uint32_t first = 0; width < WARP_LANES && first < WARP_LANES; first += 2 * width)
        serve_two_phases(request, first, width, &cost, conflicting);
    int operands = request->form == FORM_TWO_OPERANDS ? 2 : 1;
    return (struct bank_cost){operands * cost.wavefronts, operands * cost.ideal};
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
