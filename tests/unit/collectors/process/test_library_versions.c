#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include "library_versions.h"
#include "scratch.h"

/* Makes each folder that has a slash after it. */
static void make_folders(void **state, const char *name)
{
    char part[256];
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        snprintf(part, sizeof part, "%.*s", (int)(slash - name), name);
        mkdir(scratch_path(state, part), 0700);
    }
}

static void install(void **state, const char *name)
{
    struct buffer bytes = {0};
    assert_int_equal(buffer_read_file(&bytes, EMPTY_LIBRARY, SIZE_MAX), 0);
    make_folders(state, name);
    scratch_write(state, name, bytes.data, bytes.length);
    buffer_free(&bytes);
}

static void *load(void **state, const char *name)
{
    void *handle = dlopen(scratch_path(state, name), RTLD_NOW);
    assert_non_null(handle);
    return handle;
}

static void assert_found(struct library_versions *versions, const char *expected)
{
    struct buffer text = {0};
    library_versions_update(versions);
    for (size_t i = 0; i < versions->count; i++)
        buffer_format(&text, "%s%s %s", i ? ", " : "", versions->found[i].name,
                      versions->found[i].value);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static void a_packages_record_tells_the_version(void **state)
{
    static const struct {
        const char *file, *records[2], *expected;
    } cases[] = {
        {"nvidia/cu13/lib/libcublas.so.13",
         {"nvidia_cublas-13.1.0.3", "nvidia_cublas_cu12-12.8.4.1"},
         "cublas 13.1.0"},
        {"nvidia/cudnn/lib/libcudnn.so.9",
         {"nvidia_cudnn_cu13-9.19.0.56", "nvidia_cudnn_frontend-9.1.0"},
         "cudnn 9.19.0"},
        {"torch/lib/libtorch_python.so",
         {"torch-2.11.0+cu130", "torchvision-0.26.0"},
         "torch 2.11.0"},
        {"triton/_C/libtriton.so", {"triton-3.7.0.dev20260101"}, "triton 3.7.0.dev20260101"},
        {"jax_plugins/xla_cuda13/xla_cuda_plugin.so", {"jax_cuda13_pjrt-0.11.2"}, "jax 0.11.2"},
        /* Both install the same file. */
        {"nvidia/nccl/lib/libnccl.so.2",
         {"nvidia_nccl_cu12-2.27.5", "nvidia_nccl_cu13-2.28.9"},
         ""},
        {"some/other/lib/libcudart.so.13", {"numpy-2.3.0"}, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char record[128];
        for (size_t at = 0; at < COUNT_OF(cases->records) && cases[i].records[at]; at++) {
            snprintf(record, sizeof record, "%s.dist-info/", cases[i].records[at]);
            make_folders(state, record);
        }
        install(state, cases[i].file);
        struct library_versions versions = {0};
        assert_found(&versions, "");
        void *handle = load(state, cases[i].file);
        assert_found(&versions, cases[i].expected);
        dlclose(handle);
    }
}

static void so_does_the_real_files_name_and_later_libraries_are_added(void **state)
{
    struct library_versions versions = {0};
    install(state, "libcublas.so.12.8.4.1");
    install(state, "libcublasLt.so.12.9.0.1");
    install(state, "libnccl.so.2.28.9");
    assert_int_equal(symlink("libcublas.so.12.8.4.1", scratch_path(state, "libcublas.so.12")), 0);
    void *handles[3] = {load(state, "libcublasLt.so.12.9.0.1")};
    handles[1] = load(state, "libcublas.so.12");
    assert_found(&versions, "cublas 12.8.4");
    handles[2] = load(state, "libnccl.so.2.28.9");
    assert_found(&versions, "cublas 12.8.4, nccl 2.28.9");
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        dlclose(handles[i]);
    assert_found(&versions, "cublas 12.8.4, nccl 2.28.9");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_packages_record_tells_the_version),
        scratch_test(so_does_the_real_files_name_and_later_libraries_are_added),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
