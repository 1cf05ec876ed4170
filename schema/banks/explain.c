#include "explain.h"

#include <math.h>
#include <stdlib.h>

#include "layout_search.h"
#include "races.h"

#define LEAST_EXCESS_SHARE 0.02 /* of the kernel's ideal wavefronts, for an array to matter */

/* Of an array's excess, for a layout to be worth naming. Among hundreds, some suit one set of data
 * by chance. */
#define LEAST_REMOVED 0.25
#define LEAST_REMOVED_FROM_DATA 0.9

struct instruction {
    enum batch_access access;
    double wavefronts, ideal;
    bool follows_data; /* or anything else that differs from block to block */
};

struct array {
    struct array_use use;
    struct map distinct; /* a struct weighted_request for each struct bank_request */
    double wavefronts, ideal;
    double contended, of_data;           /* parts of the excess */
    const struct sampled_request *worst; /* the costliest request of the costliest instruction */
};

struct explaining {
    const struct address_sample *sample;
    const struct batch_kernel *kernel;
    const struct sm_limits *limits;
    struct batch_explanation *explanation;
    struct instruction *instructions;
    struct array *arrays;
    size_t array_count;
    double wavefronts, ideal;
};

/* A block at the edge of a problem only leaves lanes out, and one that works in another buffer
 * moves them all alike. */
static bool has_other_pattern(const struct bank_request *a, const struct bank_request *b)
{
    uint32_t common = a->lanes & b->lanes;
    FOR_EACH_LANE (lane, common) {
        int first = __builtin_ctz(common);
        if (a->addresses[lane] - a->addresses[first] != b->addresses[lane] - b->addresses[first])
            return true;
    }
    return false;
}

/* Each block's first request of a warp and an instruction is held against another block's. */
static bool add_up_instructions(struct explaining *explaining)
{
    struct opening {
        const struct sampled_request *first;
        uint32_t blocks; /* a bit for each that has had its first */
    } *opening = NULL;
    struct map openings = {0};
    const struct address_sample *sample = explaining->sample;
    const struct sampled_request *each = sample->requests, *end = each + sample->request_count;
    for (; each < end; each++) {
        struct instruction *instruction = &explaining->instructions[each->instruction];
        const uint64_t key[] = {each->instruction, each->warp};
        if (!(opening = map_add(&openings, MAP_BYTES(key), sizeof *opening, NULL)))
            break;
        opening->first = opening->first ? opening->first : each;
        instruction->follows_data |= !(opening->blocks >> each->block % 32 & 1) &&
                                     has_other_pattern(&opening->first->request, &each->request);
        opening->blocks |= 1U << each->block % 32;
        struct bank_cost cost = bank_cost_of(&each->request);
        instruction->access = each->request.access;
        instruction->wavefronts += each->weight * cost.wavefronts;
        instruction->ideal += each->weight * cost.ideal;
    }
    map_free(&openings);
    return each == end;
}

static bool list_lines(const struct explaining *explaining, struct line_set *lines)
{
    for (size_t i = 0; i < explaining->sample->instruction_count; i++) {
        const struct instruction *instruction = &explaining->instructions[i];
        const struct batch_place *place = &explaining->sample->instructions[i];
        struct batch_line line = {place->file,
                                  place->line,
                                  place->offset,
                                  instruction->access,
                                  llround(instruction->wavefronts),
                                  llround(instruction->wavefronts - instruction->ideal)};
        if (line.wavefronts > 0 && !line_set_add(lines, &line))
            return false;
    }
    line_set_rank(lines);
    return true;
}

static double excess_at(const struct explaining *explaining, const struct sampled_request *request)
{
    const struct instruction *instruction = &explaining->instructions[request->instruction];
    return instruction->wavefronts - instruction->ideal;
}

static bool is_worse(const struct explaining *explaining, const struct sampled_request *request,
                     const struct sampled_request *other)
{
    if (request->instruction != other->instruction)
        return excess_at(explaining, request) > excess_at(explaining, other);
    return bank_cost_of(&request->request).wavefronts > bank_cost_of(&other->request).wavefronts;
}

static bool add_to_array(struct explaining *explaining, struct array *array,
                         const struct sampled_request *each)
{
    struct weighted_request *distinct =
        map_add(&array->distinct, MAP_BYTES(each->request), sizeof *distinct, NULL);
    if (!distinct)
        return false;
    *distinct = (struct weighted_request){&each->request, distinct->weight + each->weight};
    struct bank_cost cost = bank_cost_of(&each->request);
    struct bank_request as_store = each->request;
    as_store.access = ACCESS_STORE;
    int contended = each->request.access == ACCESS_ATOMIC
                        ? cost.wavefronts - bank_cost_of(&as_store).wavefronts
                        : 0;
    array->wavefronts += each->weight * cost.wavefronts;
    array->ideal += each->weight * cost.ideal;
    array->contended += each->weight * contended;
    if (explaining->instructions[each->instruction].follows_data)
        array->of_data += each->weight * (cost.wavefronts - cost.ideal);
    if (!array->worst || is_worse(explaining, each, array->worst))
        array->worst = each;
    explaining->wavefronts += each->weight * cost.wavefronts;
    explaining->ideal += each->weight * cost.ideal;
    return true;
}

static int compare_excess(const void *left, const void *right)
{
    const struct array *a = left, *b = right;
    int order = ORDER_OF(b->wavefronts - b->ideal, a->wavefronts - a->ideal);
    return order ? order : ORDER_OF(a->use.array.start, b->use.array.start);
}

static bool rank_arrays(struct explaining *explaining)
{
    const struct address_sample *sample = explaining->sample;
    size_t count = 0;
    struct shared_array *found = shared_arrays_find(sample, &count);
    struct array *arrays = explaining->arrays = found ? calloc(count + 1, sizeof *arrays) : NULL;
    bool has_memory = arrays != NULL;
    for (; arrays && explaining->array_count < count; explaining->array_count++)
        arrays[explaining->array_count].use.array = found[explaining->array_count];
    for (size_t i = 0; has_memory && i < sample->request_count; i++) {
        const struct sampled_request *each = &sample->requests[i];
        has_memory =
            add_to_array(explaining, &arrays[shared_array_of(found, count, &each->request)], each);
    }
    if (has_memory)
        qsort(arrays, count, sizeof *arrays, compare_excess);
    free(found);
    return has_memory;
}

static void copy_addresses(int64_t addresses[WARP_LANES], const struct bank_request *request)
{
    for (int lane = 0; lane < WARP_LANES; lane++)
        addresses[lane] = request->lanes >> lane & 1 ? request->addresses[lane] : NOT_MEASURED;
}

/* ldmatrix's rows are mostly of 2-byte numbers, and wider accesses the compiler's own doing. */
static int64_t likely_element_bytes(const struct shared_array *array)
{
    uint32_t most = array->has_matrices ? 2 : array->widest == 8 ? 8 : BANK_BYTES;
    return array->narrowest < most ? array->narrowest : most;
}

static void add_fix(struct explaining *explaining, const struct array *array,
                    enum batch_fix_kind kind, struct batch_layout layout, double removed)
{
    const struct shared_array *shared = &array->use.array;
    const struct bank_request *worst = &array->worst->request;
    int64_t added_bytes = layout_added_bytes(&layout, shared);
    struct batch_fix *fix = &explaining->explanation->fixes[explaining->explanation->fix_count++];
    *fix = (struct batch_fix){
        .kind = kind,
        .place = explaining->sample->instructions[array->worst->instruction],
        .access = worst->access,
        .access_bytes = worst->bytes,
        .access_form = worst->form,
        .array_name = shared->name,
        .array_start = shared->start,
        .array_bytes = shared->bytes,
        .element_bytes = likely_element_bytes(shared),
        .layout = layout,
        .added_bytes = added_bytes,
        .degree_before = explaining->wavefronts / explaining->ideal,
        .degree = fmax(1, (explaining->wavefronts - removed) / explaining->ideal),
        .blocks_before = occupancy_blocks(explaining->limits, explaining->kernel, 0),
        .blocks = occupancy_blocks(explaining->limits, explaining->kernel, added_bytes),
    };
    struct bank_request moved = layout_move(&layout, shared, worst);
    copy_addresses(fix->addresses_before, worst);
    copy_addresses(fix->addresses, &moved);
}

static bool fix_array(struct explaining *explaining, struct array *array)
{
    struct weighted_request *requests = calloc(array->distinct.count + 1, sizeof *requests);
    const struct weighted_request *distinct;
    if (!requests)
        return false;
    MAP_FOR_EACH (distinct, &array->distinct)
        requests[array->use.count++] = *distinct;
    array->use.requests = requests;

    double excess = array->wavefronts - array->ideal;
    bool is_of_data = array->of_data > excess / 2;
    size_t count_before = explaining->explanation->fix_count;
    const struct batch_layout layouts[] = {[FIX_PAD] = layout_best_padding(&array->use),
                                           [FIX_SWIZZLE] = layout_best_swizzle(&array->use)};
    for (enum batch_fix_kind kind = FIX_PAD; kind <= FIX_SWIZZLE; kind++) {
        double removed = array->wavefronts - layout_wavefronts(&layouts[kind], &array->use);
        if (removed >= excess * (is_of_data ? LEAST_REMOVED_FROM_DATA : LEAST_REMOVED))
            add_fix(explaining, array, kind, layouts[kind], removed);
    }
    if (explaining->explanation->fix_count == count_before)
        add_fix(explaining, array,
                array->contended > excess / 2 ? FIX_CONTENDED
                : is_of_data                  ? FIX_DATA
                                              : FIX_NONE,
                (struct batch_layout){0}, 0);
    free(requests);
    return true;
}

bool explain_launch(const struct address_sample *sample, const struct batch_kernel *kernel,
                    const struct sm_limits *limits, struct line_set *lines,
                    struct batch_explanation *explanation)
{
    struct explaining explaining = {
        sample, kernel, limits, explanation,
        .instructions = calloc(sample->instruction_count + 1, sizeof *explaining.instructions)};
    explanation->fix_count = 0;
    bool has_memory = explaining.instructions && add_up_instructions(&explaining) &&
                      list_lines(&explaining, lines) && rank_arrays(&explaining) &&
                      races_find(sample, explanation->races, &explanation->race_count);
    for (size_t i = 0; i < explaining.array_count; i++) {
        struct array *array = &explaining.arrays[i];
        if (has_memory && explanation->fix_count + 2 <= BATCH_MAX_FIXES &&
            array->wavefronts - array->ideal >= LEAST_EXCESS_SHARE * explaining.ideal)
            has_memory = fix_array(&explaining, array);
        map_free(&array->distinct);
    }
    free(explaining.arrays);
    free(explaining.instructions);
    return has_memory;
}
