/* The library's settings, read once from the environment. An empty variable counts as unset. */
#ifndef BANKWATCH_OPTIONS_H
#define BANKWATCH_OPTIONS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "failure.h"
#include "presence.h"

#define OPTIONS_PATTERN_BYTES 1024

enum options_method {
    OPTIONS_SAMPLED,
    OPTIONS_EXACT,
    OPTIONS_AUTO, /* never for one of several ranks, which get OPTIONS_SAMPLED */
};

/* Paths are "" where unset, and absolute otherwise, since the job may change directory. */
struct options {
    bool disabled;
    bool oldest_counters; /* measure as on Turing, whatever the chip */
    bool no_counters;     /* only time the launches */
    int64_t period_ns;
    enum presence_setting presence;
    enum options_method method;
    bool lines;       /* find source lines, instead of reading the counters */
    bool one_method;  /* never go on sampling once the exact method has ended */
    int64_t skip;     /* launches that match `kernel`, before the first that is chosen */
    int64_t launches; /* how many are chosen */
    char kernel[OPTIONS_PATTERN_BYTES];
    char spool[PATH_MAX];
    char cupti[PATH_MAX];
    char sanitizer[PATH_MAX];
    char log[PATH_MAX];
    char record[PATH_MAX];
    struct failure complaint; /* about a variable that was ignored; "" if none was */
};

void options_read(struct options *options);

#endif
