#include "libraries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SANITIZER "compute-sanitizer/libsanitizer-public.so"

/* Relative to this program's folder: a build, and an installation under any prefix. */
static const char *const library_folders[] = {".", "../lib/bankwatch", "../lib", "../lib64"};

static bool resolve_file(const char *path, char resolved[PATH_MAX])
{
    struct stat status;
    return realpath(path, resolved) && stat(resolved, &status) == 0 && S_ISREG(status.st_mode);
}

static bool resolve_in(const char *folder, const char *subfolder, const char *name,
                       char resolved[PATH_MAX])
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", folder, subfolder, name);
    return resolve_file(path, resolved);
}

static bool find_own(const char *name, const char *fix, char library[PATH_MAX],
                     struct failure *failure)
{
    char folder[PATH_MAX];
    char *slash = realpath("/proc/self/exe", folder) ? strrchr(folder, '/') : NULL;
    if (!slash)
        return FAIL(failure, "cannot tell where this program is installed; set --library");
    *slash = '\0';
    for (size_t i = 0; i < COUNT_OF(library_folders); i++)
        if (resolve_in(folder, library_folders[i], name, library))
            return true;
    return FAIL(failure, "%s is neither in %.300s nor in ../lib/bankwatch; %s", name, folder, fix);
}

bool libraries_find_collector(const struct settings *settings, char library[PATH_MAX],
                              struct failure *failure)
{
    const char *given = settings->given[SETTING_LIBRARY];
    if (given)
        return resolve_file(given, library) ||
               FAIL(failure, "library %s is not a file; check --library", given);
    return find_own("libbankwatch.so", "build with CUDA's headers installed, or set --library",
                    library, failure);
}

static bool find_sanitizer(const char *given, char sanitizer[PATH_MAX], struct failure *failure)
{
    const char *const toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"),
                                    getenv("CONDA_PREFIX"), "/usr/local/cuda", "/opt/cuda"};
    if (given)
        return resolve_file(given, sanitizer) ||
               FAIL(failure, "%.300s is not a file; check --sanitizer", given);
    for (size_t i = 0; i < COUNT_OF(toolkits); i++)
        if (toolkits[i] && resolve_in(toolkits[i], ".", SANITIZER, sanitizer))
            return true;
    return FAIL(failure, "--explain needs NVIDIA's " SANITIZER "; install the CUDA toolkit or "
                         "conda-forge's cuda-sanitizer-api, and set CUDA_HOME or --sanitizer");
}

bool libraries_find_explainer(const struct settings *settings, char library[PATH_MAX],
                              char sanitizer[PATH_MAX], struct failure *failure)
{
    return find_sanitizer(settings->given[SETTING_SANITIZER], sanitizer, failure) &&
           find_own("libbankwatch-explain.so",
                    "for --explain, build with nvcc and the Sanitizer API's headers installed",
                    library, failure);
}
