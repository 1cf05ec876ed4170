#include "driver_hooks.h"

#include <fnmatch.h>
#include <string.h>

#include "buffer.h"
#include "call_gate.h"
#include "call_gate_shortcut.h"
#include "loaded_object.h"
#include "log.h"

#define MOST_HOOKS 1024

/* The first pattern that matches a function's name gives its kind. */
static const struct {
    const char *pattern;
    enum call_kind kind;
} kinds[] = {
    /* These are left alone. The first ones only look something up, and frameworks make several of
     * them for each launch. The next take floating-point arguments, which a hook does not pass. */
    {"cuCtxGet*", CALL_NONE},
    {"cuDevicePrimaryCtxGetState", CALL_NONE},
    {"cuDeviceGet*", CALL_NONE},
    {"cuKernelGet[AN]*", CALL_NONE},
    {"cuParamSetf", CALL_NONE},
    {"cuTexRefSet*", CALL_NONE},
    {"cuInit", CALL_NONE},

    {"cuGraphLaunch*", CALL_GRAPH_LAUNCH},
    {"cuGraphConditionalHandleCreate*", CALL_GRAPH_CONDITION},
    {"cuLaunchHostFunc*", CALL_OTHER},
    {"cuLaunch*", CALL_LAUNCH},
    {"cuCtxSynchronize*", CALL_WAIT},
    {"cuStreamSynchronize*", CALL_WAIT},
    {"cuEventSynchronize*", CALL_WAIT},
    {"cuMemcpyDtoH_*", CALL_WAIT},
    {"cuStreamBegin*apture*", CALL_CAPTURE_BEGIN},
    {"cuStreamEnd*apture*", CALL_CAPTURE_END},
    {"cuGreenCtx*", CALL_OTHER}, /* their work counts as the primary context's */
    {"cu*CtxCreate*", CALL_CONTEXT_CREATE},
    {"cuCtxDestroy*", CALL_CONTEXT_DESTROY},
    {"cu[A-Z]*", CALL_OTHER},
    {"*", CALL_NONE},
};

/* The longest list of arguments in CUDA 13 has 16 words. Passing on more than a caller gave does
 * no harm: they are read from its stack frame, and the driver ignores them. */
#define LAUNCH_WORDS(X) X(a), X(b), X(c), X(d), X(e), X(f), X(g), X(h), X(i), X(j), X(k)
#define LATER_WORDS(X) X(l), X(m), X(n), X(o), X(p), X(q), X(r), X(s), X(t)
#define WORDS(X) LAUNCH_WORDS(X), LATER_WORDS(X)
#define NOTHING(name) NULL
#define PARAMETER(name) void *name /* NOLINT(bugprone-macro-parentheses) */
#define ARGUMENT(name) name
typedef int driver_function(WORDS(PARAMETER));
typedef int launch_function(LAUNCH_WORDS(PARAMETER));

static struct hook {
    uintptr_t *slot; /* in the driver's table */
    uintptr_t entry; /* what goes there */
    driver_function *real;
    enum call_kind kind;
} hooks[MOST_HOOKS];

static void (*before_condition)(void);

/* The number comes in a floating-point register, which leaves the arguments where they are. */
__attribute__((noinline, no_sanitize("address", "thread"))) static int pass(WORDS(PARAMETER),
                                                                            double number)
{
    const struct hook *hook = &hooks[(int)number];
    if (hook->kind == CALL_GRAPH_CONDITION)
        before_condition();
    struct gate_thread *thread = call_gate_enter(hook->kind);
    int result = hook->real(WORDS(ARGUMENT));
    call_gate_leave(thread, hook->kind, a, result);
    return result;
}

/* One function for each hook, named by its number in octal. */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n)                                                                             \
    TIMES_8(X, n##0)                                                                               \
    TIMES_8(X, n##1)                                                                               \
    TIMES_8(X, n##2)                                                                               \
    TIMES_8(X, n##3) TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X, n)                                                                            \
    TIMES_64(X, n##0)                                                                              \
    TIMES_64(X, n##1)                                                                              \
    TIMES_64(X, n##2)                                                                              \
    TIMES_64(X, n##3) TIMES_64(X, n##4) TIMES_64(X, n##5) TIMES_64(X, n##6) TIMES_64(X, n##7)
#define EACH_NUMBER(X) TIMES_512(X, 00) TIMES_512(X, 01)

#define DEFINE_ENTRY(number)                                                                       \
    __attribute__((no_sanitize("address", "thread"))) static int entry_##number(WORDS(PARAMETER))  \
    {                                                                                              \
        return pass(WORDS(ARGUMENT), number);                                                      \
    }
#define NAME_ENTRY(number) entry_##number,
EACH_NUMBER(DEFINE_ENTRY)
static driver_function *const entries[MOST_HOOKS] = {EACH_NUMBER(NAME_ENTRY)};

/* The usual ways to launch a kernel try the gate's shortcut before their ordinary hooks. */
static const char *const shortcut_names[] = {"cuLaunchKernel", "cuLaunchKernel_ptsz",
                                             "cuLaunchKernelEx", "cuLaunchKernelEx_ptsz"};
static struct {
    launch_function *real;
    driver_function *long_way;
} shortcuts[COUNT_OF(shortcut_names)];

#define DEFINE_SHORTCUT(number)                                                                    \
    __attribute__((no_sanitize("address", "thread"))) static int shortcut_##number(                \
        LAUNCH_WORDS(PARAMETER))                                                                   \
    {                                                                                              \
        struct gate_thread *thread = call_gate_take_shortcut();                                    \
        if (__builtin_expect(!thread, 0))                                                          \
            return shortcuts[number].long_way(LAUNCH_WORDS(ARGUMENT), LATER_WORDS(NOTHING));       \
        int result = shortcuts[number].real(LAUNCH_WORDS(ARGUMENT));                               \
        call_gate_end_shortcut(thread);                                                            \
        return result;                                                                             \
    }
DEFINE_SHORTCUT(0)
DEFINE_SHORTCUT(1)
DEFINE_SHORTCUT(2)
DEFINE_SHORTCUT(3)

static enum call_kind kind_of(const char *name)
{
    size_t i = 0;
    while (fnmatch(kinds[i].pattern, name, 0) != 0)
        i++;
    return kinds[i].kind;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers */

/* Looks for x86-64's `call *slot(%rip)` or `jmp *slot(%rip)`, with a slot in the driver's data that
 * points into its code. NULL unless there is just one. */
static uintptr_t *find_slot(const struct loaded_object *driver, const ElfW(Sym) * function)
{
    enum {
        INSTRUCTION_BYTES = 6
    };
    const uint8_t *code = (const uint8_t *)(driver->base + function->st_value);
    uintptr_t *found = NULL;
    for (size_t at = 0; at + INSTRUCTION_BYTES <= function->st_size; at++) {
        if (code[at] != 0xff || (code[at + 1] != 0x15 && code[at + 1] != 0x25))
            continue;
        int32_t distance;
        memcpy(&distance, code + at + 2, sizeof distance);
        uintptr_t slot = (uintptr_t)(code + at + INSTRUCTION_BYTES) + (uintptr_t)distance;
        if (slot % sizeof slot != 0 || !loaded_object_holds(driver, slot, PF_W) ||
            !loaded_object_holds(driver, *(uintptr_t *)slot, PF_X))
            continue;
        if (found && found != (uintptr_t *)slot)
            return NULL;
        found = (uintptr_t *)slot;
    }
    return found;
}

static void set_hook(size_t number, const char *name, uintptr_t *slot, enum call_kind kind)
{
    static launch_function *const ways[] = {shortcut_0, shortcut_1, shortcut_2, shortcut_3};
    hooks[number] = (struct hook){slot, (uintptr_t)entries[number], (driver_function *)*slot, kind};
    for (size_t i = 0; i < COUNT_OF(shortcuts); i++) {
        if (strcmp(name, shortcut_names[i]) == 0) {
            shortcuts[i].real = (launch_function *)*slot;
            shortcuts[i].long_way = entries[number];
            hooks[number].entry = (uintptr_t)ways[i];
        }
    }
}

/* A few exported functions that start no work have no slot. Returns the number of hooks, or 0. */
static size_t find_hooks(const struct loaded_object *driver)
{
    size_t count = 0;
    bool has_launch = false;
    for (size_t i = 0; i < driver->symbol_count; i++) {
        const ElfW(Sym) *symbol = &driver->symbols[i];
        const char *name = driver->names + symbol->st_name;
        bool is_function =
            symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
        enum call_kind kind = is_function ? kind_of(name) : CALL_NONE;
        uintptr_t *slot = kind == CALL_NONE ? NULL : find_slot(driver, symbol);
        if (slot ? count == MOST_HOOKS : kind > CALL_OTHER) {
            log_line("the driver's %s cannot be followed", name);
            return 0;
        }
        if (slot)
            set_hook(count++, name, slot, kind);
        has_launch |= kind == CALL_LAUNCH;
    }
    return has_launch ? count : 0;
}

/* NOLINTEND(performance-no-int-to-ptr) */

bool driver_hooks_install(void *driver, void (*condition_comes)(void))
{
    struct loaded_object object;
    before_condition = condition_comes;
#ifdef __x86_64__
    size_t count = loaded_object_open(&object, driver) ? find_hooks(&object) : 0;
#else
    size_t count = 0;
#endif
    if (count == 0 || !call_gate_init())
        return false;
    for (size_t i = 0; i < count; i++)
        if (!loaded_object_write(&object, hooks[i].slot, hooks[i].entry))
            return false;
    log_line("following %zu of the driver's functions", count);
    return true;
}
