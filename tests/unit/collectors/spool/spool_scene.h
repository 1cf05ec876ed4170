/* A scratch folder as a spool with several users. Only root can play them. */
#ifndef BANKWATCH_TESTS_SPOOL_SCENE_H
#define BANKWATCH_TESTS_SPOOL_SCENE_H

#include <fcntl.h>
#include <unistd.h>

#include "scratch.h"
#include "spool_cap.h"
#include "spool_outgoing.h"
#include "spool_writer.h"

enum {
    ONE_USER = 61001,
    OTHER_USER = 61002,
    FILES_PER_MEBIBYTE = SPOOL_MEBIBYTE / SPOOL_MIN_CHARGE_BYTES,
};

static inline struct batch example(const char *id)
{
    return (struct batch){
        .id = id,
        .run = {.id = "run-1", .workload = "transpose", .user = "claimed"},
        .source = {.gpu_model = "NVIDIA H200", .rank = NOT_MEASURED, .sms = 132, .clock_mhz = NAN},
        .columns = COLUMN_BIT(COLUMN_KERNEL),
    };
}

static inline void skip_unless_root(void)
{
    if (getuid() != 0)
        skip();
}

static inline void become(uid_t user)
{
    assert_int_equal(seteuid(0), 0);
    assert_int_equal(seteuid(user), 0);
}

static inline void share_spool(void **state, mode_t mode, int64_t cap_mib)
{
    int fd = open(*state, O_PATH | O_CLOEXEC);
    assert_int_equal(spool_set_cap(fd, cap_mib), 0);
    assert_int_equal(chmod(*state, mode), 0);
    close(fd);
}

/* Writes `count` new batches of a run, and returns how many were taken. */
static inline int write_batches(void **state, const char *run, int count)
{
    static int number;
    int taken = 0;
    for (int i = 0; i < count; i++) {
        char id[32];
        struct failure failure;
        snprintf(id, sizeof id, "%d-%d", (int)getpid(), number++);
        struct batch batch = example(id);
        batch.run.id = run;
        taken += spool_write(*state, &batch, &failure);
    }
    return taken;
}

struct contents {
    size_t batches;
    size_t tallies;
    size_t drops;
    char report[2048]; /* the last tally, as the daemon would get it */
};

/* What a shipper would send. With `empties`, it is removed too. */
static inline struct contents look_into(void **state, bool empties)
{
    struct contents contents = {0};
    struct spool_listing listing;
    struct spool_outgoing outgoing = {0};
    struct failure failure;
    assert_true(spool_list(*state, &listing, &failure));
    for (size_t i = 0; i < listing.count; i++) {
        if (listing.files[i].kind == SPOOL_BATCH) {
            contents.batches++;
        } else {
            assert_int_equal(
                spool_outgoing_read(&outgoing, &listing, i, &(struct spool_owners){0}, &failure),
                OUTGOING_READY);
            snprintf(contents.report, sizeof contents.report, "%s", buffer_text(&outgoing.text));
            contents.tallies++;
            contents.drops += outgoing.drops;
        }
        assert_int_equal(empties ? spool_remove(&listing, i) : 0, 0);
    }
    buffer_free(&outgoing.text);
    spool_listing_free(&listing);
    return contents;
}

#endif
