/* Names the program that a command line runs: for `python train.py` that is train.py, not python.
 * Also tells a program's worker processes from its main one. */
#ifndef BANKWATCH_PROGRAM_H
#define BANKWATCH_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>

#include "field.h"
#include "process_info.h"

/* The name of the script, module or program; never one of its arguments, and never empty. */
void program_name(char name[FIELD_BYTES], const char *const *arguments);

/* Whether `name` is that of a Python interpreter, such as python3.12. */
bool program_is_python(const char *name);

/* The index of the program's main process in `info->ancestry`. It is 0 unless this process is a
 * worker that the program forked or spawned. */
size_t program_main_process(const struct process_info *info);

#endif
