#include "file_watch.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "times.h"

#define SETTLING_NS (30 * MILLISECOND_NS)

static struct file_watch look_at(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return (struct file_watch){0};
    return (struct file_watch){(int64_t)file.st_ino, file.st_size,
                               file.st_ctim.tv_sec * SECOND_NS + file.st_ctim.tv_nsec};
}

bool file_watch_has_changed(struct file_watch *watch, const char *path)
{
    struct file_watch first = look_at(path);
    if (memcmp(&first, watch, sizeof first) == 0)
        return false;
    if (time_now_ns() - first.changed_ns < SETTLING_NS)
        nanosleep(&(struct timespec){.tv_nsec = SETTLING_NS}, NULL);
    struct file_watch second = look_at(path);
    if (memcmp(&first, &second, sizeof first) != 0)
        return false;
    *watch = second;
    return true;
}
