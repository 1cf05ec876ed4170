/* Runs another program, such as git, to its end. No shell is involved. */
#ifndef BANKWATCH_TOOL_H
#define BANKWATCH_TOOL_H

/* `arguments` end with NULL; the first is looked for on PATH. The program reads nothing, and its
 * errors are dropped if `errors_fd` is negative. Returns its exit status as a shell gives it, or
 * minus an errno value if it did not start. */
int tool_run(const char *const *arguments, int output_fd, int errors_fd);

#endif
