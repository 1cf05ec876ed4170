#include "program.h"

#include <string.h>

#include "text.h"

/* Wrappers: each runs the script that follows its own options. */
#define WRAPPER_NAMES "torchrun torch.distributed.run torch.distributed.launch cProfile"

/* The wrappers' options that take no value. All their others take one. */
#define WRAPPER_FLAGS                                                                              \
    "-m --module --standalone --no-python --no_python --run-path --run_path --use-env --use_env "  \
    "--virtual-local-rank --virtual_local_rank"

/* Python programs that are always a worker of their parent process. */
#define WORKER_NAMES "joblib.externals.loky.backend.popen_loky_posix compile_worker"

/* What an interpreter was asked to run. */
struct target {
    const char *script;           /* a path or a module; NULL for code, or standard input */
    const char *code;             /* after -c */
    const char *const *arguments; /* the script's own */
};

bool program_is_python(const char *name)
{
    if (!text_starts_with(name, "python"))
        return false;
    const char *version = name + strlen("python");
    const char *build = version + strspn(version, DIGITS ".");
    return !*build || (build > version && !build[strspn(build, "dmt")]);
}

static bool runs_python(const char *const *arguments)
{
    return arguments[0] && program_is_python(field_base_name(arguments[0]));
}

/* Options may be run together, as in -um pkg and -Wignore. */
static struct target python_target(const char *const *arguments)
{
    const char *const *at = arguments + 1;
    while (*at && (*at)[0] == '-' && (*at)[1]) {
        const char *option = *at++;
        if (strcmp(option, "--") == 0)
            break;
        if (option[1] == '-') {
            at += *at && strcmp(option, "--check-hash-based-pycs") == 0;
            continue;
        }
        const char *letter = strpbrk(option, "cmWX");
        if (!letter || (!letter[1] && !*at))
            continue;
        const char *value = letter[1] ? letter + 1 : *at++;
        if (*letter == 'c')
            return (struct target){.code = value, .arguments = at};
        if (*letter == 'm')
            return (struct target){.script = value, .arguments = at};
    }
    if (!*at || strcmp(*at, "-") == 0)
        return (struct target){.arguments = at};
    return (struct target){.script = *at, .arguments = at + 1};
}

static const char *const *skip_wrapper_options(const char *const *at)
{
    while (*at && (*at)[0] == '-') {
        const char *option = *at++;
        if (strcmp(option, "--") == 0)
            break;
        bool holds_value = strchr(option, '=') || (option[1] != '-' && strlen(option) > 2);
        if (!holds_value && !field_is_one_of(option, strlen(option), WRAPPER_FLAGS) && *at &&
            (*at)[0] != '-')
            at++;
    }
    return at;
}

/* The last part of a path, or the package's name for its __main__. */
static void name_of_path(char name[FIELD_BYTES], const char *path)
{
    static const char *const endings[] = {"/__main__.py", ".__main__", "/"};
    char whole[FIELD_BYTES];
    size_t length = strlen(path);
    field_copy(whole, length < FIELD_BYTES ? path : path + length - BATCH_MAX_TEXT_BYTES);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(whole, endings[i]))
            whole[strlen(whole) - strlen(endings[i])] = '\0';
    field_copy(name, field_base_name(whole));
}

/* A process that sets its title may leave its whole command line in the first argument. The name
 * then ends at the first blank. A path may contain blanks, so it ends at the first option. */
static void name_of_title(char name[FIELD_BYTES], const char *title)
{
    char command[FIELD_BYTES];
    field_copy(command, title);
    bool is_path = command[0] == '/' || command[0] == '.';
    char *end = is_path ? strstr(command, " -") : strpbrk(command, BLANKS);
    if (end)
        *end = '\0';
    name_of_path(name, command);
    name[strcspn(name, BLANKS)] = '\0';
}

static void name_of_command(char name[FIELD_BYTES], const char *const *arguments)
{
    name[0] = '\0';
    while (arguments[0]) {
        struct target target = {.script = arguments[0], .arguments = arguments + 1};
        if (runs_python(arguments))
            target = python_target(arguments);
        name_of_path(name, target.script ? target.script : "python");
        if (!field_is_one_of(name, strlen(name), WRAPPER_NAMES))
            break;
        arguments = skip_wrapper_options(target.arguments);
    }
}

void program_name(char name[FIELD_BYTES], const char *const *arguments)
{
    if (arguments[0] && !arguments[1])
        name_of_title(name, arguments[0]);
    else
        name_of_command(name, arguments);
    if (program_is_python(name))
        field_copy(name, "python");
    if (!name[0])
        field_copy(name, "unknown");
}

/* Workers of vLLM and Ray replace their command line with a title such as VLLM::Worker_TP0. */
static bool has_worker_title(const char *const *arguments)
{
    return arguments[0] && strstr(arguments[0], "::");
}

static bool is_worker_of(const struct process *child, const struct process *parent)
{
    if (!child->arguments[0] || !parent->arguments[0])
        return false;
    char name[FIELD_BYTES], parent_name[FIELD_BYTES];
    program_name(name, child->arguments);
    program_name(parent_name, parent->arguments);
    if (strcmp(name, parent_name) == 0)
        return true;
    /* A worker whose parent has died gets a new one, such as init, which is not the program. */
    if (!runs_python(parent->arguments) && !has_worker_title(parent->arguments))
        return false;
    const char *code = runs_python(child->arguments) ? python_target(child->arguments).code : NULL;
    return (code && strstr(code, "from multiprocessing.")) || has_worker_title(child->arguments) ||
           field_is_one_of(name, strlen(name), WORKER_NAMES);
}

size_t program_main_process(const struct process_info *info)
{
    size_t place = 0;
    while (place + 1 < info->ancestry_count &&
           is_worker_of(&info->ancestry[place], &info->ancestry[place + 1]))
        place++;
    return place;
}
