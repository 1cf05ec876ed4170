#include "options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "schedule.h"
#include "spool_writer.h"
#include "text.h"

/* Launches take about a millisecond each under the exact method. */
#define LAUNCHES_BEFORE_SAMPLING 1000
#define LAUNCHES_WITHOUT_SAMPLING 20000
#define MOST_LAUNCHES_FOR_LINES BATCH_MAX_KERNELS /* which make one batch */

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static bool is_one_of(const char *value, const char *const *words)
{
    while (*words && strcasecmp(value, *words) != 0)
        words++;
    return *words != NULL;
}

static void read_path(struct options *options, const char *name, char path[PATH_MAX])
{
    const char *value = variable(name);
    char directory[PATH_MAX] = "";
    if (!value)
        return;
    bool is_known = value[0] == '/' || getcwd(directory, sizeof directory);
    if (is_known && strlen(directory) + 1 + strlen(value) < PATH_MAX)
        stpcpy(stpcpy(stpcpy(path, directory), *directory ? "/" : ""), value);
    else
        failure_add(&options->complaint, "%s is too long a path", name);
}

static void read_period(struct options *options)
{
    const char *value = variable("BANKWATCH_PERIOD");
    char in_seconds[32];
    int64_t period_ns;
    if (!value)
        return;
    snprintf(in_seconds, sizeof in_seconds, "%ss", value);
    if ((time_parse_duration(value, &period_ns) || time_parse_duration(in_seconds, &period_ns)) &&
        period_ns >= SCHEDULE_SHORTEST_PERIOD_NS && period_ns <= SCHEDULE_LONGEST_PERIOD_NS)
        options->period_ns = period_ns;
    else
        failure_add(&options->complaint,
                    "BANKWATCH_PERIOD is \"%.40s\", not a time from 100ms to 1d; using 30s", value);
}

static bool is_on(const char *name)
{
    const char *value = variable(name);
    return value && !is_one_of(value, (const char *const[]){"0", "false", "no", "off", NULL});
}

static void read_count(struct options *options, const char *name, int64_t least, int64_t *count)
{
    const char *value = variable(name);
    int64_t given;
    if (value && text_parse_count(value, &given) && given >= least)
        *count = given;
    else if (value)
        failure_add(&options->complaint, "%s is \"%.40s\", not a whole number from %d on", name,
                    value, (int)least);
}

static bool has_peers(void)
{
    static const char *const sizes[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                        "SLURM_STEP_NUM_TASKS"};
    int64_t size;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (variable(sizes[i]) && text_parse_count(variable(sizes[i]), &size) && size > 1)
            return true;
    return false;
}

static void read_method(struct options *options)
{
    const char *method = variable("BANKWATCH_METHOD"), *kernel = variable("BANKWATCH_KERNEL");
    options->lines = is_on("BANKWATCH_LINES");
    options->one_method = options->lines || is_on("BANKWATCH_ONE_METHOD");
    if (method && strcasecmp(method, "exact") == 0)
        options->method = OPTIONS_EXACT;
    else if (method && strcasecmp(method, "auto") == 0)
        options->method = has_peers() ? OPTIONS_SAMPLED : OPTIONS_AUTO;
    else if (method && strcasecmp(method, "sampled") != 0)
        failure_add(&options->complaint,
                    "BANKWATCH_METHOD is \"%.40s\", not sampled, exact or auto; using sampled",
                    method);
    options->launches = options->one_method && !options->lines ? LAUNCHES_WITHOUT_SAMPLING
                                                               : LAUNCHES_BEFORE_SAMPLING;
    if (options->method == OPTIONS_EXACT && !options->lines)
        options->launches = INT64_MAX;
    read_count(options, "BANKWATCH_LAUNCHES", 1, &options->launches);
    if (options->lines && options->launches > MOST_LAUNCHES_FOR_LINES)
        options->launches = MOST_LAUNCHES_FOR_LINES;
    read_count(options, "BANKWATCH_SKIP", 0, &options->skip);
    if (kernel && strlen(kernel) >= sizeof options->kernel)
        failure_add(&options->complaint, "BANKWATCH_KERNEL is too long; choosing every kernel");
    else if (kernel)
        snprintf(options->kernel, sizeof options->kernel, "%s", kernel);
}

/* Visits at every window of a short period would cost more than staying, and soon be used up. The
 * exact method's profilers have not been tried across a detach. */
static void read_presence(struct options *options)
{
    const char *value = variable("BANKWATCH_ATTACH");
    bool visits = value && strcasecmp(value, "visit") == 0;
    if (value && !is_one_of(value, (const char *const[]){"auto", "stay", "visit", NULL}))
        failure_add(&options->complaint,
                    "BANKWATCH_ATTACH is \"%.40s\", not auto, stay or visit; using auto", value);
    if ((value && strcasecmp(value, "stay") == 0) || options->lines ||
        options->method != OPTIONS_SAMPLED || (options->period_ns <= SECOND_NS && !visits))
        options->presence = PRESENCE_ALWAYS_STAY;
    else
        options->presence = visits ? PRESENCE_ALWAYS_VISIT : PRESENCE_AUTO;
}

void options_read(struct options *options)
{
    *options =
        (struct options){.period_ns = SCHEDULE_DEFAULT_PERIOD_NS, .spool = SPOOL_DEFAULT_DIRECTORY};
    options->disabled = is_on("BANKWATCH_DISABLE");
    read_method(options);
    const char *counters = variable("BANKWATCH_COUNTERS");
    options->oldest_counters = counters && strcasecmp(counters, "oldest") == 0;
    options->no_counters = counters && strcasecmp(counters, "none") == 0;
    if (counters && !is_one_of(counters, (const char *const[]){"best", "oldest", "none", NULL}))
        failure_add(&options->complaint,
                    "BANKWATCH_COUNTERS is \"%.40s\", not best, oldest or none; using best",
                    counters);
    read_period(options);
    read_presence(options);
    read_path(options, "BANKWATCH_SPOOL", options->spool);
    read_path(options, "BANKWATCH_CUPTI", options->cupti);
    read_path(options, "BANKWATCH_SANITIZER", options->sanitizer);
    read_path(options, "BANKWATCH_LOG", options->log);
    read_path(options, "BANKWATCH_RECORD", options->record);
}
