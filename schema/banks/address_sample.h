/* A sample of one launch's requests to shared memory. */
#ifndef BANKWATCH_ADDRESS_SAMPLE_H
#define BANKWATCH_ADDRESS_SAMPLE_H

#include "bank_model.h"

struct sampled_request {
    struct bank_request request;
    size_t instruction;   /* its index among the sample's */
    uint32_t block, warp; /* the first counts among the sampled blocks */
    uint32_t barriers;    /* that the warp has passed */
    uint32_t value;       /* of a store: the first word of its first lane */
    bool values_differ;   /* between its lanes */
    double weight;        /* the launch's requests that it stands for */
};

struct named_array {
    const char *name;
    uint32_t start, bytes;
};

/* Owns nothing. */
struct address_sample {
    const struct sampled_request *requests; /* those of one warp in the order that it made them */
    size_t request_count;
    const struct batch_place *instructions;
    size_t instruction_count;
    uint32_t end_address;             /* of the kernel's shared memory, or 0 if that is unknown */
    const struct named_array *arrays; /* those that the binary has symbols for */
    size_t array_count;
};

#endif
