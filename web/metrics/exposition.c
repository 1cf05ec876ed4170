#include "exposition.h"

#include <math.h>
#include <string.h>

#include "text.h"

/* A name that ends in _total is a counter, and any other a gauge. */
static const struct {
    const char *name;
    const char *help;
} families[METRIC_COUNT] = {
    [METRIC_LOST_SECONDS] = {"lost_seconds",
                             "The most GPU time that conflicts cost in the window."},
    [METRIC_GPU_SECONDS] = {"gpu_seconds", "GPU time in kernels in the window."},
    [METRIC_LOST_RATIO] = {"lost_ratio", "Lost time over the GPU time of the same launches."},
    [METRIC_MEASURED_RATIO] = {"measured_ratio", "The share of GPU time that has counters."},
    [METRIC_WORKLOAD_LOST_SECONDS] =
        {"workload_lost_seconds",
         "The most GPU time that conflicts cost a workload in the window."},
    [METRIC_WORKLOAD_GPU_SECONDS] = {"workload_gpu_seconds",
                                     "A workload's GPU time in the window."},
    [METRIC_WORKLOAD_LOST_RATIO] =
        {"workload_lost_ratio", "A workload's lost time over the GPU time of the same launches."},
    [METRIC_WORKLOAD_MEASURED_RATIO] = {"workload_measured_ratio",
                                        "The share of a workload's GPU time that has counters."},
    [METRIC_WORKLOAD_DEGREE] = {"workload_degree",
                                "A workload's degree of conflict; 1 is conflict-free."},
    [METRIC_WORKLOAD_LAST_SEEN] = {"workload_last_seen_timestamp_seconds",
                                   "The time of a workload's latest batch."},
    [METRIC_KERNEL_LOST_SECONDS] =
        {"kernel_lost_seconds", "The most GPU time that conflicts cost a kernel in the window."},
    [METRIC_KERNEL_LOST_RATIO] = {"kernel_lost_ratio",
                                  "A kernel's lost time over the GPU time of the same launches."},
    [METRIC_KERNEL_DEGREE] = {"kernel_degree",
                              "A kernel's degree of conflict; 1 is conflict-free."},
    [METRIC_OPEN_REGRESSIONS] = {"open_regressions", "Open regressions that are not muted."},
    [METRIC_MUTED_REGRESSIONS] = {"muted_regressions", "Open regressions that are muted."},
    [METRIC_WORKLOAD_OPEN_REGRESSIONS] = {"workload_open_regressions",
                                          "A workload's open regressions that are not muted."},
    [METRIC_GPUS] = {"gpus", "GPUs by status."},
    [METRIC_HOSTS] = {"hosts", "Hosts by status."},
    [METRIC_SILENT_SHIPPERS] = {"silent_shippers",
                                "Hosts whose shipper fell silent in the window."},
    [METRIC_HOST_SILENT_GPUS] = {"host_silent_gpus",
                                 "The GPUs of a host whose shipper fell silent in the window."},
    [METRIC_HOST_UNMEASURABLE_GPUS] = {"host_unmeasurable_gpus",
                                       "A host's GPUs whose counters cannot be read."},
    [METRIC_SLOW_GPUS] = {"slow_gpus", "GPUs that are the straggler in several runs."},
    [METRIC_SLOW_GPU_SLOWDOWN] =
        {"slow_gpu_slowdown_ratio",
         "How much longer such a GPU took than the others in its latest run."},
    [METRIC_SPOOL_WAITING] = {"spool_waiting_batches",
                              "Batches in the spools of hosts that are not silent."},
    [METRIC_SPOOL_DROPPED] = {"spool_dropped_batches",
                              "Batches that spools dropped, by each shipper's latest heartbeat."},
    [METRIC_BUILD] = {"build_info", "The daemon's version."},
    [METRIC_BATCHES] = {"stored_batches_total", "Batches stored."},
    [METRIC_LAUNCHES] = {"stored_launches_total", "Launches in the batches stored."},
    [METRIC_LAUNCHES_PAST_QUOTA] = {"summed_only_launches_total",
                                    "Launches that count in figures but were not kept singly."},
    [METRIC_DUPLICATES] = {"duplicate_batches_total", "Batches that had been stored before."},
    [METRIC_DAMAGED] = {"damaged_batches_total", "Stored batches that could not be read back."},
    [METRIC_REFUSED] = {"refused_batches_total", "Batches refused, by reason."},
    [METRIC_WRITE_FAILURES] = {"write_failures_total",
                               "Changes that the disk or the memory failed."},
    [METRIC_WAITING_CHANGES] = {"waiting_writes",
                                "Changes that wait for their turn to be written."},
    [METRIC_ROLLUP_BACKLOG] = {"rollup_backlog_batches",
                               "Stored batches that lists do not show yet."},
    [METRIC_ROLLUP_LAG] = {"rollup_lag_seconds",
                           "How long the oldest of those batches has waited."},
    [METRIC_DATABASE_BYTES] = {"database_bytes", "The size of the database."},
    [METRIC_WAL_BYTES] = {"wal_bytes", "The size of its write-ahead log."},
    [METRIC_USED_BYTES] = {"database_used_bytes", "What the data in it fill."},
    [METRIC_ROOM_BYTES] = {"database_room_bytes", "The room for more data, in it and on its disk."},
    [METRIC_ROOM_LOW] = {"database_room_low",
                         "Whether it nears its cap, or its disk is filling up."},
    [METRIC_DATABASE_DAMAGED] = {"database_damaged", "Whether the daemon has found damage in it."},
    [METRIC_CLOCK_AHEAD] = {"clock_ahead_seconds",
                            "How far the clock is ahead of the time that expiry trusts."},
    [METRIC_LEADER] = {"leader", "Whether this daemon folds, judges, alerts and expires."},
    [METRIC_TEAMS_FILE_BROKEN] =
        {"teams_file_broken",
         "Whether the teams file cannot be used, so that an older one is in force."},
    [METRIC_PENDING_ALERTS] = {"pending_alerts", "Alerts that wait for a receiver."},
    [METRIC_FAILING_RECEIVERS] = {"failing_receivers",
                                  "Receivers of alerts whose latest try failed."},
};

/* The format allows these, but a terminal would act on them. `character` is valid UTF-8. */
static bool is_control(const char *character)
{
    const unsigned char *bytes = (const unsigned char *)character;
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

static void append_label_value(struct buffer *text, const char *value)
{
    for (size_t left = strlen(value); left > 0;) {
        size_t bytes = text_character_bytes(value, left);
        if (bytes == 0)
            buffer_append_text(text, "\ufffd");
        else if (strchr("\\\"\n", *value))
            buffer_format(text, "\\%c", *value == '\n' ? 'n' : *value);
        else if (is_control(value))
            buffer_format(text, "\\\\x%02x", (unsigned char)value[bytes - 1]);
        else
            buffer_append(text, value, bytes);
        value += bytes ? bytes : 1;
        left -= bytes ? bytes : 1;
    }
}

void exposition_add(struct exposition *exposition, enum metric metric, const char *const *labels,
                    double value)
{
    struct buffer *text = &exposition->samples[metric];
    if (!isfinite(value))
        return;
    buffer_format(text, "bankwatch_%s", families[metric].name);
    for (const char *const *label = labels; label && *label; label += 2) {
        buffer_format(text, "%s%s=\"", label == labels ? "{" : ",", label[0]);
        append_label_value(text, label[1] ? label[1] : "");
        buffer_append_text(text, label[2] ? "\"" : "\"}");
    }
    buffer_format(text, " %.15g\n", value);
}

void exposition_finish(struct exposition *exposition, struct buffer *text)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        const char *name = families[metric].name;
        struct buffer *samples = &exposition->samples[metric];
        buffer_format(text, "# HELP bankwatch_%s %s\n# TYPE bankwatch_%s %s\n%s", name,
                      families[metric].help, name,
                      text_ends_with(name, "_total") ? "counter" : "gauge", buffer_text(samples));
        text->failed |= samples->failed;
        buffer_free(samples);
    }
}
