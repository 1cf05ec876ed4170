#include "process_info.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "buffer.h"
#include "hash.h"
#include "text.h"
#include "times.h"

#define FILE_LIMIT_BYTES ((size_t)4 << 20)
#define NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
#define HOST_NETWORK_HEADING "# Kubernetes-managed hosts file (host network)"

/* Fields of /proc/PID/stat, counted from 1. */
#define STAT_NAME 2
#define STAT_PARENT 4
#define STAT_START_TICKS 22

struct storage {
    struct process_info info; /* first, so that each pointer converts to the other */
    void *lists[2 * MAX_ANCESTRY + 1];
    size_t list_count;
    struct buffer scratch;
    bool out_of_memory;
    char host[HOST_NAME_MAX + 1];
    char account[LOGIN_NAME_MAX];
    char pod_namespace[256];
};

/* Leaves in `scratch` as much of the file as could be read. */
static const char *read_file(struct storage *storage, const char *path)
{
    buffer_clear(&storage->scratch);
    if (buffer_read_file(&storage->scratch, path, FILE_LIMIT_BYTES) == ENOMEM)
        storage->out_of_memory = true;
    return buffer_text(&storage->scratch);
}

static const char *read_process_file(struct storage *storage, int64_t pid, const char *name)
{
    char path[64];
    /* /proc may number processes differently from getpid, in a container that shares it. */
    if (pid == 0)
        snprintf(path, sizeof path, "/proc/self/%s", name);
    else
        snprintf(path, sizeof path, "/proc/%" PRId64 "/%s", pid, name);
    return read_file(storage, path);
}

/* Turns the NUL-separated texts in `scratch` into a list, less the padding that a process
 * leaves when it sets its title. */
static const char *const *keep_list(struct storage *storage)
{
    static const char *const empty[] = {NULL};
    const char *texts = buffer_text(&storage->scratch);
    size_t length = storage->scratch.length, slots = 1;
    while (length > 0 && !texts[length - 1])
        length--;
    for (size_t at = 0; at < length; at += strlen(texts + at) + 1)
        slots++;
    const char **list = malloc(slots * sizeof *list + length + 1);
    if (!list) {
        storage->out_of_memory = true;
        return empty;
    }
    storage->lists[storage->list_count++] = list;
    const char *copy = memcpy(list + slots, texts, length + 1);
    size_t count = 0;
    for (size_t at = 0; at < length; at += strlen(copy + at) + 1)
        list[count++] = copy + at;
    list[count] = NULL;
    return list;
}

static void read_environment(struct storage *storage)
{
    /* Another thread's setenv may move the array, so it is copied in one quick pass. */
    for (char **entry = environ; entry; entry++) {
        const char *text = *entry;
        if (!text)
            break;
        buffer_append(&storage->scratch, text, strlen(text) + 1);
    }
    storage->out_of_memory |= storage->scratch.failed;
    storage->info.environment = keep_list(storage);
}

/* The process's name may hold spaces and brackets, so fields are counted from where the name ends.
 * 0 if the field is missing. */
static int64_t stat_field(const char *stat, int field)
{
    const char *at = strrchr(stat, ')');
    for (int passed = STAT_NAME; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : 0;
}

static int64_t time_of_ticks_ns(int64_t ticks)
{
    struct timespec uptime;
    long ticks_per_second = sysconf(_SC_CLK_TCK);
    if (ticks == 0 || ticks_per_second <= 0 || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return time_now_ns();
    return time_now_ns() - (uptime.tv_sec - ticks / ticks_per_second) * SECOND_NS;
}

static void read_ancestry(struct storage *storage)
{
    struct process_info *info = &storage->info;
    int64_t pid = 0;
    do {
        const char *stat = read_process_file(storage, pid, "stat");
        if (!*stat && pid != 0)
            break;
        struct process *process = &info->ancestry[info->ancestry_count++];
        process->pid = *stat ? strtoll(stat, NULL, 10) : getpid();
        process->start_ticks = stat_field(stat, STAT_START_TICKS);
        process->start_ns = time_of_ticks_ns(process->start_ticks);
        int64_t parent = stat_field(stat, STAT_PARENT);
        if (!*read_process_file(storage, pid, "cmdline") && pid == 0)
            buffer_append_text(&storage->scratch, program_invocation_name);
        process->arguments = keep_list(storage);
        read_process_file(storage, pid, "environ");
        process->initial_environment = keep_list(storage);
        pid = parent;
    } while (pid > 0 && info->ancestry_count < MAX_ANCESTRY);
}

static uint64_t read_pid_scope(struct storage *storage)
{
    /* Without /proc, a reused process id cannot be told from the first use. A random value keeps
     * the two executions apart. */
    if (!*read_process_file(storage, 0, "stat"))
        return hash_random();
    uint64_t hash = hash_text(HASH_START, read_file(storage, "/proc/sys/kernel/random/boot_id"));
    char link[64];
    ssize_t length = readlink("/proc/self/ns/pid", link, sizeof link);
    return length > 0 ? hash_bytes(hash, link, (size_t)length) : hash;
}

/* Reads the file itself, since getpwuid may wait for a directory server. */
static void read_account(struct storage *storage)
{
    char uid[16];
    snprintf(uid, sizeof uid, ":%u:", (unsigned)getuid());
    snprintf(storage->account, sizeof storage->account, "uid%u", (unsigned)getuid());
    for (const char *line = read_file(storage, "/etc/passwd"); *line; line += strspn(line, "\n")) {
        size_t name_bytes = strcspn(line, ":\n");
        const char *password = line + name_bytes + 1;
        if (name_bytes > 0 && line[name_bytes] == ':' &&
            text_starts_with(password + strcspn(password, ":\n"), uid)) {
            snprintf(storage->account, sizeof storage->account, "%.*s", (int)name_bytes, line);
            return;
        }
        line += strcspn(line, "\n");
    }
}

static void read_pod(struct storage *storage)
{
    const char *name = read_file(storage, NAMESPACE_FILE);
    snprintf(storage->pod_namespace, sizeof storage->pod_namespace, "%.*s",
             (int)strcspn(name, " \r\n"), name);
    if (storage->pod_namespace[0])
        storage->info.pod_namespace = storage->pod_namespace;
    storage->info.pod_on_host_network =
        text_starts_with(read_file(storage, "/etc/hosts"), HOST_NETWORK_HEADING);
}

struct process_info *process_info_create(void)
{
    struct storage *storage = calloc(1, sizeof *storage);
    if (!storage)
        return NULL;
    struct process_info *info = &storage->info;
    info->host = storage->host;
    info->account = storage->account;
    read_environment(storage);
    read_ancestry(storage);
    read_account(storage);
    read_pod(storage);
    info->pid_scope = read_pid_scope(storage);
    if (gethostname(storage->host, sizeof storage->host - 1) != 0 || !storage->host[0])
        text_copy(storage->host, sizeof storage->host, "localhost");
    buffer_free(&storage->scratch);
    if (storage->out_of_memory) {
        process_info_destroy(info);
        return NULL;
    }
    return info;
}

void process_info_destroy(struct process_info *info)
{
    struct storage *storage = (struct storage *)info;
    if (!storage)
        return;
    for (size_t i = 0; i < storage->list_count; i++)
        free(storage->lists[i]);
    free(storage);
}
