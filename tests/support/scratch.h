/* A folder of its own for each test, as cmocka's state. */
#ifndef BANKWATCH_TESTS_SCRATCH_H
#define BANKWATCH_TESTS_SCRATCH_H

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "unit.h"

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_create, scratch_destroy)

static inline int scratch_create(void **state)
{
    char folder[] = "/tmp/bankwatch-test-XXXXXX";
    *state = mkdtemp(folder) ? strdup(folder) : NULL;
    return *state ? 0 : -1;
}

static inline int scratch_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static inline int scratch_destroy(void **state)
{
    int result = nftw(*state, scratch_remove, 4, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

/* Valid until the next call. */
static inline const char *scratch_path(void **state, const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", (const char *)*state, name);
    return path;
}

static inline void scratch_write(void **state, const char *name, const char *bytes, size_t length)
{
    FILE *file = fopen(scratch_path(state, name), "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static inline void scratch_assert_holds(void **state, const char *name, const char *expected)
{
    struct buffer text = {0};
    assert_int_equal(buffer_read_file(&text, scratch_path(state, name), SIZE_MAX), 0);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static inline int scratch_count(void **state)
{
    DIR *directory = opendir(*state);
    if (!directory)
        return -1;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    closedir(directory);
    return count;
}

#endif
