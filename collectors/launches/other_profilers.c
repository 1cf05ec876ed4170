#include "other_profilers.h"

#include <dlfcn.h>
#include <string.h>

#include "buffer.h"
#include "loaded_object.h"

/* Whatever a tool goes on to do, it has called one of these first. */
#define FIRST_CALLS(X)                                                                             \
    X(cuptiSubscribe)                                                                              \
    X(cuptiSubscribe_v2)                                                                           \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityEnableAndDump)                                                                  \
    X(cuptiActivityEnableContext)                                                                  \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivityRegisterTimestampCallback)                                                      \
    X(cuptiActivitySetAttribute)                                                                   \
    X(cuptiFinalize)                                                                               \
    X(cuptiPCSamplingEnable)                                                                       \
    X(cuptiProfilerInitialize)

/* None of them takes more than this, or anything but integers and pointers. */
typedef int first_call(void *, void *, void *, void *);

static void (*before_first_call)(void);

#define DEFINE_DETOUR(name)                                                                        \
    static first_call *real_##name;                                                                \
    static int detour_##name(void *a, void *b, void *c, void *d)                                   \
    {                                                                                              \
        before_first_call();                                                                       \
        return real_##name(a, b, c, d);                                                            \
    }
FIRST_CALLS(DEFINE_DETOUR)

#define ROW(name) {#name, &real_##name, detour_##name},
static const struct {
    const char *name;
    first_call **real; /* stays NULL if this libcupti lacks it */
    first_call *detour;
} calls[] = {FIRST_CALLS(ROW)};

static bool has_missed_one;
static const char *soname;

static bool uses_cupti(const struct loaded_object *object)
{
    return loaded_object_needs(object, soname);
}

static void redirect_imports(const struct loaded_object *object)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (*calls[i].real)
            has_missed_one |=
                !loaded_object_redirect_import(object, calls[i].name, (uintptr_t)calls[i].detour);
}

/* Exports first: whatever is linked in the meantime then finds the detours by itself. */
bool other_profilers_watch(void *cupti, void (*make_way)(void))
{
    struct loaded_object object;
    if (!loaded_object_open(&object, cupti))
        return false;
    before_first_call = make_way;
    soname = object.soname;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        void *real = dlsym(cupti, calls[i].name);
        memcpy(calls[i].real, &real, sizeof real);
        if (real)
            has_missed_one |=
                !loaded_object_redirect_export(&object, calls[i].name, (uintptr_t)calls[i].detour);
    }
    loaded_object_each(uses_cupti, redirect_imports);
    return !has_missed_one;
}
