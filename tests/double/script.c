/* A job that makes the calls that its arguments name. Usage: double_script [COUNT*]STEP...
 *
 *   NAME[/THREADS][@GPU]  launches that kernel; "failing" gets an error, and "waits" takes seconds
 *   begin, end, graph     begin and end a capture; launch a graph
 *   context[@GPU], reset  make another context; destroy the first and make it again
 *   mark, order, read     record a timing event, or another; print the time between the last two
 *                         marks, which is 50 ms unless the library changes it, to the file
 * DOUBLE_TIMES threads               launches from four threads at once loop, pause           go on
 * until standard input ends: launching, or not
 *
 * It then prints "done" and exits with 7. */
#include <cupti.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "buffer.h"
#include "double.h"

static void call(enum double_call_kind kind, const char *symbol, int device)
{
    double_call(&(struct double_call){kind, symbol, device, 1024, false, NULL});
}

static void *launch_many(void *symbol)
{
    for (int i = 0; i < 100; i++)
        call(CALL_LAUNCH, symbol, 0);
    return NULL;
}

static void launch_from_threads(void)
{
    static char *const symbols[] = {"first", "atomic_second", "third", "atomic_fourth"};
    pthread_t threads[COUNT_OF(symbols)];
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        double_require(pthread_create(&threads[i], NULL, launch_many, symbols[i]) == 0,
                       "no thread");
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        pthread_join(threads[i], NULL);
}

static void use_events(const char *step)
{
    static char handles[1024];
    static size_t count;
    float reading_ms = 50;
    if (strcmp(step, "read") == 0) {
        cuEventElapsedTime_params read = {&reading_ms, (CUevent)&handles[count - 2],
                                          (CUevent)&handles[count - 1]};
        double_call(&(struct double_call){CALL_READ_TIME, .parameters = &read});
        FILE *file = fopen(getenv("DOUBLE_TIMES"), "a");
        double_require(file && fprintf(file, "%.3f\n", reading_ms) > 0 && fclose(file) == 0,
                       "no file");
        return;
    }
    CUevent event = (CUevent)&handles[count++];
    cuEventCreate_params made = {&event, *step == 'm' ? 0 : CU_EVENT_DISABLE_TIMING};
    double_call(&(struct double_call){CALL_MAKE_EVENT, .parameters = &made});
    double_call(&(struct double_call){CALL_RECORD_EVENT,
                                      .parameters = &(cuEventRecord_params){event, NULL}});
}

static void take_step(const char *step, unsigned threads, int device)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (strcmp(step, "begin") == 0 || strcmp(step, "end") == 0) {
        call(*step == 'b' ? CALL_BEGIN_CAPTURE : CALL_END_CAPTURE, NULL, device);
    } else if (strcmp(step, "graph") == 0) {
        call(CALL_LAUNCH_GRAPH, "in_graph", device);
    } else if (strcmp(step, "context") == 0 || strcmp(step, "reset") == 0) {
        if (*step == 'r')
            call(CALL_END_CONTEXT, NULL, device);
        call(CALL_MAKE_CONTEXT, NULL, device);
    } else if (strcmp(step, "mark") == 0 || strcmp(step, "order") == 0 ||
               strcmp(step, "read") == 0) {
        use_events(step);
    } else if (strcmp(step, "threads") == 0) {
        launch_from_threads();
    } else if (strcmp(step, "loop") == 0 || strcmp(step, "pause") == 0) {
        while (poll(&input, 1, *step == 'p' ? -1 : 0) == 0) {
            call(CALL_LAUNCH, "stand_in", device);
            double_launch(device);
        }
    } else {
        double_call(&(struct double_call){CALL_LAUNCH, step, device, threads,
                                          strcmp(step, "failing") == 0, NULL});
    }
}

/* Cuts the number after `mark` off the step. */
static long cut_number(char *step, char mark, long otherwise)
{
    char *found = strchr(step, mark);
    if (!found)
        return otherwise;
    *found = '\0';
    return strtol(found + 1, NULL, 10);
}

int main(int count, char **arguments)
{
    cuInit(0);
    call(CALL_MAKE_CONTEXT, NULL, 0);
    call(CALL_LOAD_MODULE, NULL, 0);
    for (int i = 1; i < count; i++) {
        char *step = arguments[i];
        long times = strchr(step, '*') ? strtol(step, &step, 10) : 1;
        step += *step == '*';
        int device = (int)cut_number(step, '@', 0);
        unsigned threads = (unsigned)cut_number(step, '/', 1024);
        while (times-- > 0)
            take_step(step, threads, device);
    }
    puts("done");
    return 7;
}
