#include "help.h"

#include <string.h>

#define PURPOSE "Measures the shared-memory bank conflicts of CUDA kernels and keeps their history."
#define STATUSES "0 success, 1 a regression was found, 2 anything else."

void help_program(struct buffer *help, const struct command *commands, size_t count)
{
    buffer_append_text(help, "Usage: bankwatch COMMAND [FLAGS]\n\n" PURPOSE "\n\nCommands:\n");
    for (size_t i = 0; i < count; i++)
        buffer_format(help, "  %-14s%s\n", commands[i].name, commands[i].summary);
    buffer_append_text(help, "\n'bankwatch COMMAND --help' gives a command's flags and examples.\n"
                             "'bankwatch --version' gives the version, and --man the man page.\n"
                             "Exit status: " STATUSES "\n");
}

static void append_usage(struct buffer *text, const struct command *command)
{
    buffer_format(text, "bankwatch %s [FLAGS]", command->name);
    if (command->operand)
        buffer_format(text,
                      command->takes_program ? " -- %s [ARGUMENT...]"
                      : command->takes_many  ? " %s..."
                                             : " %s",
                      command->operand);
}

void help_command(struct buffer *help, const struct command *command)
{
    buffer_append_text(help, "Usage: ");
    append_usage(help, command);
    buffer_format(help, "\n\n%s.\n%s\n\nFlags:\n", command->summary, command->details);
    for (const enum setting *setting = command->settings; *setting != SETTING_END; setting++)
        setting_describe(help, *setting);
    char variable[SETTING_VARIABLE_BYTES];
    const enum setting *shown = command->settings;
    while (!setting_variable(*shown, variable))
        shown++;
    buffer_format(help, "\nEach flag is also a variable: --%s is %s.\n\nExamples:\n",
                  setting_name(*shown), variable);
    for (const char *const *example = command->examples; example && *example; example++)
        buffer_format(help, "  %s\n", *example);
}

/* Appends `request`, and then the text as a line that roff prints as it is. */
static void append_roff(struct buffer *roff, const char *request, const char *text, size_t length)
{
    buffer_append_text(roff, request);
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '.' && (i == 0 || text[i - 1] == '\n'))
            buffer_append_text(roff, "\\&");
        const char *escape = text[i] == '-'    ? "\\-"
                             : text[i] == '\\' ? "\\e"
                             : text[i] == '\'' ? "\\(aq"
                             : text[i] == '"'  ? "\\(dq"
                                               : NULL;
        buffer_append(roff, escape ? escape : &text[i], escape ? strlen(escape) : 1);
    }
    buffer_append_text(roff, "\n");
}

static void append_roff_text(struct buffer *roff, const char *request, const char *text)
{
    append_roff(roff, request, text, strlen(text));
}

/* A flag's line of help is the flag, two spaces or more, and its meaning. */
static void append_flag(struct buffer *roff, const char *line)
{
    line += strspn(line, " ");
    const char *gap = strstr(line, "  ");
    if (!gap)
        gap = line + strcspn(line, " ");
    append_roff(roff, ".TP\n.B ", line, (size_t)(gap - line));
    gap += strspn(gap, " ");
    append_roff(roff, "", gap, strcspn(gap, "\n"));
}

static void append_command(struct buffer *roff, const struct command *command)
{
    struct buffer text = {0};
    append_usage(&text, command);
    append_roff_text(roff, ".SS ", buffer_text(&text));
    buffer_clear(&text);
    buffer_format(&text, "%s.\n%s", command->summary, command->details);
    append_roff_text(roff, "", buffer_text(&text));
    for (const enum setting *setting = command->settings; *setting != SETTING_END; setting++) {
        buffer_clear(&text);
        setting_describe(&text, *setting);
        append_flag(roff, buffer_text(&text));
    }
    buffer_append_text(roff, ".PP\nExamples:\n");
    for (const char *const *example = command->examples; example && *example; example++)
        append_roff_text(roff, ".IP\n", *example);
    roff->failed |= text.failed;
    buffer_free(&text);
}

void help_manual(struct buffer *roff, const struct command *commands, size_t count)
{
    buffer_append_text(roff,
                       ".TH BANKWATCH 1 \"\" \"Bankwatch " BANKWATCH_VERSION "\"\n"
                       ".nh\n.ad l\n"
                       ".SH NAME\nbankwatch \\- monitor bank conflicts on NVIDIA GPUs\n"
                       ".SH SYNOPSIS\n.B bankwatch\n.I COMMAND\n.RI [ FLAGS ]\n.br\n"
                       ".B bankwatch\n.BR \\-\\-help \" | \" \\-\\-version \" | \" \\-\\-man\n"
                       ".SH DESCRIPTION\n" PURPOSE "\n");
    for (size_t i = 0; i < count; i++) {
        append_roff_text(roff, ".TP 14\n.B ", commands[i].name);
        append_roff_text(roff, "", commands[i].summary);
    }
    buffer_append_text(roff, ".SH COMMANDS\n");
    for (size_t i = 0; i < count; i++)
        append_command(roff, &commands[i]);
    append_roff_text(roff, ".SH ENVIRONMENT\n",
                     "Each flag is also a variable: --token-file is BANKWATCH_TOKEN_FILE.\n"
                     "The flag wins, and an empty variable counts as unset.");
    buffer_append_text(roff, ".SH EXIT STATUS\n" STATUSES "\n"
                             ".SH SEE ALSO\nThe manual in share/doc/bankwatch, under the prefix "
                             "of the installation.\n");
}
