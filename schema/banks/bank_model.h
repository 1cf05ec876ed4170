/* How shared memory's 32 banks serve one request of a warp.
 *
 * A request is served in phases, each of lanes that can take 128 bytes between them. A phase takes
 * as many wavefronts as it wants different words from one bank. The exceptions are fitted to what
 * NVIDIA's SASS metrics count on Hopper, in tests/data/addresses/requests.txt.gz. */
#ifndef BANKWATCH_BANK_MODEL_H
#define BANKWATCH_BANK_MODEL_H

#include "explanation.h"

#define BANK_COUNT 32
#define BANK_BYTES 4

/* Batches name these by their numbers: append only. */
enum bank_form {
    FORM_PLAIN,
    FORM_COUNTING,     /* an atomic that adds 1, for all lanes of a word at once */
    FORM_TWO_OPERANDS, /* compare and swap */
    FORM_PAST_CACHE,   /* cp.async.cg, which writes each line of global memory as it arrives */
    FORM_COUNT
};

struct bank_request {
    enum batch_access access;
    uint32_t bytes; /* of each lane: 1, 2, 4, 8 or 16 */
    uint32_t lanes; /* a bit for each that takes part; for a matrix, those that name a row */
    uint32_t addresses[WARP_LANES]; /* multiples of `bytes`; 0 for the other lanes */
    enum bank_form form;
    /* For FORM_PAST_CACHE, each lane's source: a number for its line of 128 bytes times 8, plus its
     * place in that; all XOR the lane's number, so that zeros mean lanes side by side. */
    uint8_t sources[WARP_LANES];
};

struct bank_cost {
    int wavefronts;
    int ideal; /* with no two words of a phase in one bank */
};

struct bank_cost bank_cost_of(const struct bank_request *request);

/* The lanes that take turns with another, for a bank. */
uint32_t bank_conflicting_lanes(const struct bank_request *request);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `lane` */
#define FOR_EACH_LANE(lane, lanes)                                                                 \
    for (uint32_t lane, lane##_left = (lanes);                                                     \
         lane##_left && (lane = (uint32_t)__builtin_ctz(lane##_left), true);                       \
         lane##_left &= lane##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
