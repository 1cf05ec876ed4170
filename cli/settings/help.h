/* What describes a command, and the help and the man page that are made of it. */
#ifndef BANKWATCH_HELP_H
#define BANKWATCH_HELP_H

#include "settings.h"

struct command {
    const char *name;
    const char *summary;
    const char *details;
    const char *operand; /* what it needs besides flags, or NULL */
    bool takes_many;     /* the operand may be repeated */
    bool takes_program;  /* the operand is a whole command line */
    const enum setting *settings;
    const char *const *examples; /* lines for a shell; they end with NULL */
    int (*entry)(const struct settings *settings);
};

void help_program(struct buffer *help, const struct command *commands, size_t count);
void help_command(struct buffer *help, const struct command *command);

/* bankwatch(1), in roff. */
void help_manual(struct buffer *roff, const struct command *commands, size_t count);

#endif
