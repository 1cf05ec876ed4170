#include "library_versions.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fork_gate.h"
#include "text.h"

/* A file from a Python package has at most a major version in its name. The package's record, which
 * has the rest, lies so many folders above the file's own. */
static const struct library {
    const char *name, *file, *record;
    int depth;
} libraries[] = {
    {"cuda", "libcudart.so", "nvidia_cuda_runtime*.dist-info", 3},
    {"cublas", "libcublas.so", "nvidia_cublas*.dist-info", 3},
    {"cudnn", "libcudnn.so", "nvidia_cudnn_cu*.dist-info", 3},
    {"nccl", "libnccl.so", "nvidia_nccl_cu*.dist-info", 3},
    {"torch", "libtorch_python.so", "torch-*.dist-info", 2},
    {"triton", "libtriton.so", "triton-*.dist-info", 2},
    {"jax", "xla_cuda_plugin.so", "jax_cuda*_pjrt-*.dist-info", 2},
    {"tensorflow", "libtensorflow_framework.so", "tensorflow-*.dist-info", 1},
};
_Static_assert(COUNT_OF(libraries) == KNOWN_LIBRARIES, "each has a place");

struct search {
    const struct library_versions *versions;
    size_t index;
    char path[PATH_MAX];
};

static int find_new(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    const char *file = basename(info->dlpi_name);
    for (search->index = 0; search->index < KNOWN_LIBRARIES; search->index++)
        if (!search->versions->is_looked_up[search->index] &&
            text_starts_with(file, libraries[search->index].file))
            return snprintf(search->path, sizeof search->path, "%s", info->dlpi_name);
    return 0;
}

/* Without a build's number or tag, which only some of a release's packages have. */
static void copy_release(char version[LIBRARY_VERSION_BYTES], const char *text)
{
    text_copy(version, LIBRARY_VERSION_BYTES, text);
    char *end = strstr(version, ".dist-info");
    if (end)
        *end = '\0';
    version[strcspn(version, "+")] = '\0';
    int length = 0;
    sscanf(version, "%*[0-9].%*[0-9].%*[0-9]%n", &length);
    if (length > 0 && !version[length + (int)strspn(version + length, ".0123456789")])
        version[length] = '\0';
}

/* False unless the records of that major version, which may be "", agree on one. */
static bool read_record(const char *folder, const struct library *library, const char *major,
                        char version[LIBRARY_VERSION_BYTES])
{
    DIR *records = opendir(folder);
    bool is_in_doubt = false;
    for (const struct dirent *entry; records && (entry = readdir(records));) {
        const char *dash = strchr(entry->d_name, '-');
        char own[LIBRARY_VERSION_BYTES];
        if (!dash || fnmatch(library->record, entry->d_name, 0) != 0 ||
            !text_starts_with(dash + 1, major))
            continue;
        copy_release(own, dash + 1);
        is_in_doubt |= *version && strcmp(own, version) != 0;
        memcpy(version, own, sizeof own);
    }
    if (records)
        closedir(records);
    return *version && !is_in_doubt;
}

static bool look_up(const struct library *library, const char *loaded,
                    char version[LIBRARY_VERSION_BYTES])
{
    char *path = realpath(loaded, NULL);
    const char *numbers = path ? strstr(basename(path), ".so.") : NULL;
    numbers = numbers ? numbers + strlen(".so.") : "";
    bool is_found = strchr(numbers, '.');
    if (is_found)
        copy_release(version, numbers);
    char *slash = is_found ? NULL : path;
    for (int up = 0; slash && up <= library->depth; up++)
        if ((slash = strrchr(path, '/')))
            *slash = '\0';
    is_found |= slash && read_record(path, library, numbers, version);
    free(path);
    return is_found;
}

void library_versions_update(struct library_versions *versions)
{
    for (struct search search = {.versions = versions}; dl_iterate_phdr(find_new, &search);) {
        const struct library *library = &libraries[search.index];
        char *version = versions->versions[search.index];
        versions->is_looked_up[search.index] = true;
        fork_gate_open(); /* the disk may stall */
        if (look_up(library, search.path, version))
            versions->found[versions->count++] = (struct batch_label){library->name, version};
        fork_gate_close();
    }
}
