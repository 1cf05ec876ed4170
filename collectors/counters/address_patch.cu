/* What the Sanitizer API has a patched kernel call at each access to shared memory and at each
 * barrier. The lanes of one request come here together. */
#include <sanitizer_patching.h>

#define ON_GPU __device__
#include "address_log.h"

constexpr uint32_t NONE = ~0U;

static __device__ uint32_t thread_number()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

/* NONE unless the launch is recorded and the block is sampled. */
static __device__ uint32_t warp_in(const address_log *log)
{
    uint64_t block = (uint64_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    for (uint32_t i = 0; log && i < LOG_BLOCKS; i++)
        if (log->blocks[i] == block)
            return i * 32 + thread_number() / 32;
    return NONE;
}

/* `stored` is NULL unless the lane writes. */
static __device__ SanitizerPatchResult note(void *userdata, uint64_t pc, uint32_t address,
                                            uint32_t bytes, uint32_t kind, const void *stored,
                                            uint8_t source = 0)
{
    auto *log = static_cast<address_log *>(userdata);
    auto *requests = reinterpret_cast<logged_request *>(log + 1);
    uint32_t lanes = __activemask(), warp = warp_in(log);
    if (warp == NONE)
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lane = thread_number() % 32, leader = __ffs(lanes) - 1, value = 0, index = NONE;
    for (uint32_t i = 0; stored && i < bytes; i++)
        value = value * 257 + static_cast<const uint8_t *>(stored)[i];
    uint32_t values_differ = __any_sync(lanes, value != __shfl_sync(lanes, value, leader));
    if (lane == leader) {
        auto *used = reinterpret_cast<unsigned long long *>(&log->used);
        uint32_t number = atomicAdd(&log->executions[warp][log_counter_of(pc)], 1);
        uint32_t weight =
            log_weight_of(number, warp, *static_cast<volatile uint64_t *>(&log->used));
        unsigned long long place = weight > 0 ? atomicAdd(used, 1ULL) : LOG_CAPACITY;
        if (place < LOG_CAPACITY) {
            index = static_cast<uint32_t>(place);
            logged_request *request = &requests[index];
            request->pc = pc;
            request->kind = kind;
            request->bytes = bytes;
            request->lanes = lanes;
            request->warp = warp;
            request->barriers = atomicAdd(&log->barriers[warp], 0);
            request->weight = weight;
            request->value = value;
            request->values_differ = values_differ;
        }
    }
    index = __shfl_sync(lanes, index, leader);
    if (index != NONE) {
        requests[index].addresses[lane] = address;
        requests[index].sources[lane] = source;
    }
    return SANITIZER_PATCH_SUCCESS;
}

#define PATCH extern "C" __device__ __noinline__ SanitizerPatchResult

PATCH bankwatch_note_access(void *userdata, uint64_t pc, void *address, uint32_t bytes,
                            uint32_t flags, const void *data)
{
    uint32_t kind = flags & (LOGGED_READ | LOGGED_WRITE);
    return note(userdata, pc, static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address)), bytes,
                kind, kind == LOGGED_WRITE ? data : nullptr);
}

PATCH bankwatch_note_matrix(void *userdata, uint64_t pc, uint32_t address, uint32_t bytes,
                            uint32_t flags, uint32_t count, const void *)
{
    uint32_t kind = (flags & (LOGGED_READ | LOGGED_WRITE)) | LOGGED_MATRIX;
    return note(userdata, pc, address, bytes, kind + count * LOGGED_PER_MATRIX, nullptr);
}

PATCH bankwatch_note_copy(void *userdata, uint64_t pc, void *from, uint32_t address, uint32_t bytes)
{
    /* A line of global memory gets the number of the first lane that reads from it. */
    uint32_t lanes = __activemask(), lane = thread_number() % 32, line = 0;
    auto source = reinterpret_cast<unsigned long long>(from);
    for (uint32_t other = 32; other-- > 0;)
        if ((lanes >> other & 1) && __shfl_sync(lanes, source, other) / 128 == source / 128)
            line = other;
    return note(userdata, pc, address, bytes, LOGGED_COPY, nullptr,
                (from ? line * 8 + source / 16 % 8 : lane / 8 * 64 + lane % 8) ^ lane);
}

PATCH bankwatch_note_barrier(void *userdata, uint64_t, uint32_t, uint32_t, uint32_t)
{
    auto *log = static_cast<address_log *>(userdata);
    uint32_t lanes = __activemask(), warp = warp_in(log);
    if (warp != NONE && thread_number() % 32 == static_cast<uint32_t>(__ffs(lanes) - 1))
        atomicAdd(&log->barriers[warp], 1);
    return SANITIZER_PATCH_SUCCESS;
}
