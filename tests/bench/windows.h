/* The recorded windows of a GPT-2 training run, for the benchmarks. */
#ifndef BANKWATCH_BENCH_WINDOWS_H
#define BANKWATCH_BENCH_WINDOWS_H

#include "batch.h"

#define WINDOW_COUNT 16

/* Exits if one cannot be read. The caller frees each with batch_read_free. */
void windows_read(const char *folder, struct batch *windows[WINDOW_COUNT]);

/* Exits with this message unless the condition holds. */
#define require(condition, message) ((condition) ? (void)0 : give_up_with(message))
_Noreturn void give_up_with(const char *message);

#endif
