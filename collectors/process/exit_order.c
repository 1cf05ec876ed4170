#include "exit_order.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "loaded_object.h"
#include "text.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier): what atexit and C++'s static objects call */
extern int __cxa_atexit(void (*handler)(void *), void *argument, void *library);

static void (*_Atomic leader)(void);

struct follower {
    void (*handler)(void *);
    void *argument;
};

static void lead_and_follow(void *context)
{
    struct follower follower = *(struct follower *)context;
    free(context);
    atomic_load (&leader)();
    follower.handler(follower.argument);
}

/* One handler for both, as an exit could come between the registering of two. */
static int register_and_lead(void (*handler)(void *), void *argument, void *library)
{
    struct follower *follower = malloc(sizeof *follower);
    if (!follower)
        return __cxa_atexit(handler, argument, library);
    *follower = (struct follower){handler, argument};
    int result = __cxa_atexit(lead_and_follow, follower, library);
    if (result != 0)
        free(follower);
    return result;
}

static bool is_part_of_cupti(const struct loaded_object *object)
{
    const char *file = basename(object->path);
    return text_starts_with(file, "libcupti") || text_starts_with(file, "libnvperf");
}

static void redirect(const struct loaded_object *object)
{
    loaded_object_redirect_import(object, "__cxa_atexit", (uintptr_t)register_and_lead);
}

void exit_order_lead(void (*handler)(void))
{
    leader = handler;
    loaded_object_each(is_part_of_cupti, redirect);
    atexit(handler);
}
