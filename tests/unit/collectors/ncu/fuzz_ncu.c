/* Whatever passes the survey gives batches that the daemon's reader takes, with every launch. */
#include <sys/mman.h>
#include <unistd.h>

#include "batch_reader.h"
#include "fuzz.h"
#include "ncu_batches.h"

#define CONFLICTS "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"
#define WAVEFRONTS "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"

const char *const fuzz_samples[] = {
    "==PROF== x\nID,Kernel Name,Grid Size,Metric Name,Metric Unit,Metric Value\n"
    "0,\"k<1, 2>\",\"(1, 2, 3)\"," CONFLICTS ",,\"1,08,170\"\n0,k,,Duration,us,3.25\n"
    "1,j,,Elapsed Cycles,cycle,7\n1,j,,# SMs,SM,132\n",
    "ID;Kernel Name;CC;Duration;launch__grid_size;" CONFLICTS ";" WAVEFRONTS "\r\n;;;ms;;;\r\n"
    "0;k;9,0;1,5;1.024;2.000;3.001\r\n1;j;9,0;n/a;1;0;5\r\n",
    "ID,0,1\nFunction Name,k,j\nBlock Size [block],\"  8, 1, 1\",\"4,1,1\"\nDevice Name,A,B\n"
    "SM Frequency [Ghz],1.5,1.6\nDuration [us],1,2\n" CONFLICTS ",5 {2},6\n",
    NULL,
};

const char *const fuzz_words[] = {"\"",
                                  ",",
                                  ";",
                                  "\n",
                                  "\r",
                                  ".",
                                  "0",
                                  "E+19",
                                  "e-99",
                                  "9007199254740993",
                                  "9223372036854775807",
                                  "n/a",
                                  "\xff",
                                  "\xff\xfe",
                                  "\xc2\xa0",
                                  "\x1b[",
                                  "[T",
                                  "ID,",
                                  "Total",
                                  NULL};

static void ignore_launch(void *context)
{
    (void)context;
}

static bool check_batch(void *context, const struct batch *batch, struct failure *failure)
{
    struct buffer text = {0};
    struct batch *again;
    batch_write(&text, batch);
    REQUIRE(batch_read(text.data, text.length, &again, failure) == BATCH_READ_OK);
    *(size_t *)context += again->launch_count;
    batch_read_free(again);
    buffer_free(&text);
    return true;
}

bool fuzz_one(const char *bytes, size_t length)
{
    int fd = memfd_create("csv", 0);
    REQUIRE(fd >= 0 && write(fd, bytes, length) == (ssize_t)length);
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct failure failure;
    struct text_file *file =
        text_file_open(path, (struct text_file_options){NCU_MAX_LINE_BYTES, true}, &failure);
    REQUIRE(file);

    size_t launches = 0;
    struct ncu_listener listener = {ignore_launch, check_batch, &launches};
    struct ncu_survey survey;
    bool is_accepted = ncu_survey(file, 0, &listener, &survey, &failure);
    if (is_accepted) {
        REQUIRE(ncu_make_batches(file, &survey, &(struct ncu_options){.run.workload = "w"},
                                 &listener, &failure));
        REQUIRE(launches == survey.launches);
    }
    text_file_close(file);
    close(fd);
    return is_accepted;
}
