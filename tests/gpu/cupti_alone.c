#include "cupti_alone.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CONCURRENT_KERNEL_ACTIVITY 10
#define FORCED 1
#define BUFFER_BYTES ((size_t)1 << 20)

/* Calls a function of libcupti. `types` is the list of its parameters, in brackets. */
#define CALL(name, types, ...)                                                                     \
    do {                                                                                           \
        int(*function) types;                                                                      \
        void *address = cupti ? dlsym(cupti, #name) : NULL;                                        \
        memcpy(&function, &address, sizeof function);                                              \
        if (!function || function(__VA_ARGS__) != 0)                                               \
            fail(#name);                                                                           \
    } while (0)

typedef void ignoring(void);
typedef void giving(void **buffer, size_t *bytes, size_t *most_records);

static void *cupti;

static void fail(const char *name)
{
    fprintf(stderr, "%s failed\n", name);
    exit(1);
}

static void ignore(void)
{
}

/* CUPTI calls this inside a launch, so it must not be Python, which would wait for its lock. */
static void give_buffer(void **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *bytes = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

void cupti_alone_attach(const char *libcupti)
{
    void *subscriber = NULL;
    cupti = dlopen(libcupti, RTLD_NOW);
    CALL(cuptiSubscribe, (void **, ignoring *, void *), &subscriber, ignore, NULL);
    CALL(cuptiUnsubscribe, (void *), subscriber);
}

void cupti_alone_start_tracing(void)
{
    CALL(cuptiActivityRegisterCallbacks, (giving *, ignoring *), give_buffer, ignore);
    CALL(cuptiActivityEnable, (int), CONCURRENT_KERNEL_ACTIVITY);
}

void cupti_alone_stop_tracing(void)
{
    CALL(cuptiActivityDisable, (int), CONCURRENT_KERNEL_ACTIVITY);
    CALL(cuptiActivityFlushAll, (unsigned), FORCED);
}
