#include "layout_search.h"

#include <math.h>

#define ALL_BANKS_BYTES (BANK_COUNT * BANK_BYTES)
#define ALL_BANKS_BITS 7
#define MOST_TRIED_REQUESTS 2048 /* of more, a fair sample chooses the layout */
#define MOST_STRIDES 8
#define SAME_COST 1e-9

struct bank_request layout_move(const struct batch_layout *layout, const struct shared_array *array,
                                const struct bank_request *request)
{
    struct bank_request moved = *request;
    uint32_t mask = ((1U << layout->bits) - 1) << layout->base;
    FOR_EACH_LANE (lane, request->lanes) {
        uint32_t offset = request->addresses[lane] - array->start;
        if (layout->row_bytes > 0)
            offset += offset / (uint32_t)layout->row_bytes * (uint32_t)layout->pad_bytes;
        moved.addresses[lane] = array->start + (offset ^ (offset >> layout->shift & mask));
    }
    return moved;
}

/* Of every `step`th request. It gives up once it is past `limit`. */
static double add_up(const struct batch_layout *layout, const struct array_use *use, size_t step,
                     double limit)
{
    double sum = 0;
    for (size_t i = 0; i < use->count && sum <= limit; i += step) {
        struct bank_request moved = layout_move(layout, &use->array, use->requests[i].request);
        sum += use->requests[i].weight * bank_cost_of(&moved).wavefronts;
    }
    return sum;
}

double layout_wavefronts(const struct batch_layout *layout, const struct array_use *use)
{
    return add_up(layout, use, 1, INFINITY);
}

int64_t layout_added_bytes(const struct batch_layout *layout, const struct shared_array *array)
{
    if (layout->row_bytes > 0)
        return (array->bytes + layout->row_bytes - 1) / layout->row_bytes * layout->pad_bytes;
    int64_t piece = INT64_C(1) << (layout->base + layout->bits); /* within which words move */
    return (piece - array->bytes % piece) % piece;
}

struct search {
    const struct array_use *use;
    size_t step;
    struct batch_layout best;
    double wavefronts;
};

static struct search begin_search(const struct array_use *use)
{
    /* An odd step does not fall in with the rounds of a loop. */
    struct search search = {use, .step = (use->count / MOST_TRIED_REQUESTS) | 1};
    search.wavefronts = add_up(&search.best, use, search.step, INFINITY);
    return search;
}

static void try_layout(struct search *search, struct batch_layout layout)
{
    const struct shared_array *array = &search->use->array;
    bool is_smaller = layout_added_bytes(&layout, array) < layout_added_bytes(&search->best, array);
    double limit = search->wavefronts * (is_smaller ? 1 + SAME_COST : 1 - SAME_COST);
    double wavefronts = add_up(&layout, search->use, search->step, limit);
    if (wavefronts <= limit) {
        search->best = layout;
        search->wavefronts = wavefronts;
    }
}

static uint32_t unit_of(const struct shared_array *array)
{
    return array->widest > BANK_BYTES ? array->widest : BANK_BYTES;
}

static void try_rows(struct search *search, uint32_t row_bytes)
{
    const struct shared_array *array = &search->use->array;
    uint32_t unit = unit_of(array);
    if (row_bytes % unit != 0 || row_bytes >= array->bytes)
        return;
    for (uint32_t pad = unit; pad < ALL_BANKS_BYTES && pad <= row_bytes; pad += unit)
        try_layout(search, (struct batch_layout){.row_bytes = row_bytes, .pad_bytes = pad});
}

/* Lanes that conflict are a whole number of rows apart, and neighbours mostly one. */
static size_t find_strides(const struct array_use *use, uint32_t strides[MOST_STRIDES + 1])
{
    size_t count = 0;
    for (size_t i = 0; i < use->count && count < MOST_STRIDES; i++) {
        const struct bank_request *request = use->requests[i].request;
        uint32_t last = UINT32_MAX;
        FOR_EACH_LANE (lane, bank_conflicting_lanes(request)) {
            size_t at = 0;
            for (strides[count] = request->addresses[lane] - last; strides[at] != strides[count];)
                at++;
            count += at == count && count < MOST_STRIDES && request->addresses[lane] > last;
            last = request->addresses[lane];
        }
    }
    return count;
}

struct batch_layout layout_best_padding(const struct array_use *use)
{
    struct search search = begin_search(use);
    uint32_t strides[MOST_STRIDES + 1] = {0};
    for (size_t i = 0, count = find_strides(use, strides); i < count; i++)
        if (__builtin_popcount(strides[i]) > 1)
            try_rows(&search, strides[i]);
    for (uint32_t row_bytes = unit_of(&use->array); row_bytes < use->array.bytes; row_bytes *= 2)
        try_rows(&search, row_bytes);
    return search.best;
}

struct batch_layout layout_best_swizzle(const struct array_use *use)
{
    struct search search = begin_search(use);
    int least_base = __builtin_ctz(unit_of(&use->array));
    for (int bits = 1; least_base + bits <= ALL_BANKS_BITS; bits++)
        for (int base = ALL_BANKS_BITS - bits; base >= least_base; base--)
            for (int shift = bits; (use->array.bytes - 1) >> (base + shift) > 0; shift++)
                try_layout(&search,
                           (struct batch_layout){.bits = bits, .base = base, .shift = shift});
    return search.best;
}
