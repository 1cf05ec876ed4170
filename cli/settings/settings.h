/* Settings: each is a flag and also a variable (--token-file is BANKWATCH_TOKEN_FILE). The flag
 * wins, and an empty variable counts as unset. settings.def is the one table of them. */
#ifndef BANKWATCH_SETTINGS_H
#define BANKWATCH_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "buffer.h"
#include "failure.h"

enum setting {
    SETTING_END, /* ends a list of settings */
#define SETTING(id, ...) SETTING_##id,
#include "settings.def"
    SETTING_COUNT
};

/* What `serve` takes for its database. */
#define STORE_SETTINGS                                                                             \
    SETTING_DB, SETTING_KEEP_LAUNCHES, SETTING_LAUNCH_CAP_MIB, SETTING_KEEP_HISTORY,               \
        SETTING_DB_CAP_MIB, SETTING_RUN_QUOTA, SETTING_SILENT_AFTER

#define SETTING_VARIABLE_BYTES 48
#define SETTINGS_MAX_REPEATS 16

/* One command's settings. The texts belong to argv and the environment. */
struct settings {
    const char *given[SETTING_COUNT]; /* NULL where neither flag nor variable is set */
    char **operands;                  /* what is not a flag; ends with NULL */
    int operand_count;
    bool wants_help;
    struct {
        enum setting setting;
        const char *value;
    } repeats[SETTINGS_MAX_REPEATS]; /* earlier values of flags that may be repeated */
    size_t repeat_count;
};

/* Reads the `accepted` settings from `arguments`, which end with NULL, and from the environment,
 * and checks their values. Moves the operands to the front of `arguments`. "--" ends the flags, as
 * does the first operand if `operand_ends_flags`. */
bool settings_read(struct settings *settings, const enum setting *accepted, bool operand_ends_flags,
                   char **arguments, struct failure *failure);

/* The given value, else the default, else NULL. */
const char *settings_text(const struct settings *settings, enum setting setting);

bool settings_is_on(const struct settings *settings, enum setting setting);
int64_t settings_count(const struct settings *settings, enum setting setting);
int64_t settings_duration_ns(const struct settings *settings, enum setting setting);

/* A number, or a percentage as a share. 0 if there is none. */
double settings_number(const struct settings *settings, enum setting setting);

/* Reads 1, true, yes, on and their opposites. */
bool setting_parse_switch(const char *text, bool *is_on);

/* The flag without its dashes. */
const char *setting_name(enum setting setting);

/* The API's query parameter that the setting stands for, or NULL. */
const char *setting_parameter(enum setting setting);

/* Names the setting's variable. False if it has none. */
bool setting_variable(enum setting setting, char variable[SETTING_VARIABLE_BYTES]);

/* Appends the setting's line of a command's help. */
void setting_describe(struct buffer *help, enum setting setting);

#endif
