/* One connection writes and checkpoints: SQLite before 3.51.3 can corrupt a WAL database when two
 * do so at once. A lock on the file keeps a second daemon away for the same reason. */
#include "sqlite_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "file_system.h"
#include "times.h"

#define APPLICATION_ID 0x426b5774 /* "BkWt", in the file's header */
#define OLDEST_VERSION 3          /* that of release 0.1.0 */
#define VERSION 5

#define PAGE_BYTES 4096
#define MAX_PAGES INT64_C(4294967294)

/* The log is moved into the file at 64 MiB, or at a 64th of a small disk. Writing waits a moment
 * for readers that are in the way, and from four times that size on for much longer. */
#define CHECKPOINT_PAGES 16384
#define READER_PATIENCE_NS (100 * MILLISECOND_NS)
#define URGENT_READER_PATIENCE_NS (10 * SECOND_NS)

#define RESERVE_RETRY_NS (5 * SECOND_NS)

static const unsigned char tables[] = {
#include "tables.sql.inc"
};
static const unsigned char before_tables[] = {
#include "sqlite_3_before_tables.sql.inc"
};
static const unsigned char after_tables[] = {
#include "sqlite_3_after_tables.sql.inc"
};

static struct sqlite_file *file_of(struct database *database)
{
    return (struct sqlite_file *)database->engine;
}

static int64_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* Both are NOT_MEASURED on a file system that does not tell. */
static int64_t free_bytes(const struct sqlite_file *file, int64_t *disk_bytes)
{
    struct statvfs disk;
    bool is_known = fstatvfs(file->lock_fd, &disk) == 0 && disk.f_blocks > 0;
    *disk_bytes = is_known ? (int64_t)(disk.f_blocks * disk.f_frsize) : NOT_MEASURED;
    return is_known ? (int64_t)(disk.f_bavail * disk.f_frsize) : NOT_MEASURED;
}

/* What the log may come to fill. */
static int64_t log_room_bytes(const struct sqlite_file *file)
{
    return 2 * (int64_t)file->usual_checkpoint_pages * PAGE_BYTES;
}

/* Deleting rows takes room too, and another program may fill the disk. So a file of this size is
 * kept beside the database, and given up then. */
static int64_t reserve_bytes(const struct sqlite_file *file)
{
    return log_room_bytes(file) / 2 * 3;
}

/* The size that the file can grow to, and still leave the log its room. */
static int64_t most_file_bytes(const struct sqlite_file *file, int64_t *disk_bytes)
{
    int64_t bytes = free_bytes(file, disk_bytes);
    if (bytes == NOT_MEASURED)
        return NOT_MEASURED;
    int64_t log_growth = log_room_bytes(file) - size_of(file->log_path);
    bytes += size_of(file->path) - (log_growth > 0 ? log_growth : 0);
    return bytes > 0 ? bytes : 0;
}

static bool has_ample_room(const struct sqlite_file *file)
{
    int64_t disk_bytes;
    return free_bytes(file, &disk_bytes) > 3 * reserve_bytes(file);
}

static void keep_reserve(struct sqlite_file *file)
{
    if (time_monotonic_ns() < file->reserve_due_ns)
        return;
    file->reserve_due_ns = time_monotonic_ns() + RESERVE_RETRY_NS;
    int fd = has_ample_room(file)
                 ? open(file->reserve_path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)
                 : -1;
    if (fd < 0)
        return;
    /* It looks empty, so that a copy of the folder does not carry it along. */
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, reserve_bytes(file)) == 0 ||
        (errno == EOPNOTSUPP && posix_fallocate(fd, 0, reserve_bytes(file)) == 0))
        file->reserve_due_ns = INT64_MAX;
    close(fd);
}

int database_lock_file(const char *path, int flags, struct failure *failure)
{
    int fd = open(path, flags | O_CLOEXEC, 0644);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    failure_set(failure, "%s",
                errno == EWOULDBLOCK ? "another daemon is using it" : strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

bool sqlite_mark_as_without_log(int fd)
{
    return pwrite(fd, "\1\1", 2, SQLITE_WRITE_VERSION_AT) == 2; /* and the version for reading */
}

static bool take_file(struct sqlite_file *file, const char *path, struct failure *failure)
{
    if (!file_system_is_local(path, FILE_SYSTEM_MOUNTS, failure) ||
        (file->lock_fd = database_lock_file(path, O_RDWR | O_CREAT, failure)) < 0)
        return false;
    /* SQLite gives some relative names, such as ":memory:", another meaning. */
    if (!realpath(path, file->path))
        return FAIL(failure, "%s", strerror(errno));
    snprintf(file->log_path, sizeof file->log_path, "%s-wal", file->path);
    snprintf(file->copy_path, sizeof file->copy_path, "%s-backup-in-progress", file->path);
    snprintf(file->reserve_path, sizeof file->reserve_path, "%s-reserve", file->path);
    unlink(file->copy_path); /* of a daemon that died while it made a copy */
    unlink(file->reserve_path);

    int64_t disk_bytes;
    if (free_bytes(file, &disk_bytes) >= 0 && disk_bytes / 64 / PAGE_BYTES < CHECKPOINT_PAGES)
        file->usual_checkpoint_pages = (int)(disk_bytes / 64 / PAGE_BYTES) + 1;
    file->checkpoint_pages = file->usual_checkpoint_pages;

    /* A backup says that it has no log. SQLite would apply one all the same, and so destroy it. */
    char write_version = 0;
    return pread(file->lock_fd, &write_version, 1, SQLITE_WRITE_VERSION_AT) != 1 ||
           write_version != 1 || size_of(file->log_path) == 0 ||
           FAIL(failure,
                "%.200s is the log of the database that it replaced; move that away, and "
                "next time use bankwatch restore",
                file->log_path);
}

/* Closing the lock's descriptor while a connection is open would drop SQLite's own locks. */
static void close_file(struct engine *engine)
{
    struct sqlite_file *file = (struct sqlite_file *)engine;
    if (file->reserve_due_ns == INT64_MAX && has_ample_room(file))
        unlink(file->reserve_path);
    if (file->lock_fd >= 0)
        close(file->lock_fd);
    free(file);
}

static struct engine *open_file(const char *name, struct failure *failure)
{
    /* Counting its memory has SQLite take one lock for each allocation of all threads. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    struct sqlite_file *file = malloc(sizeof *file);
    if (!file) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *file = (struct sqlite_file){.base = {&sqlite_kind, .mutex = PTHREAD_MUTEX_INITIALIZER},
                                 .lock_fd = -1,
                                 .usual_checkpoint_pages = CHECKPOINT_PAGES};
    if (take_file(file, name, failure))
        return &file->base;
    close_file(&file->base);
    return NULL;
}

static struct database *connect_to(struct engine *engine, bool writes, struct failure *failure)
{
    return sqlite_connect(engine, ((struct sqlite_file *)engine)->path, writes, failure);
}

bool sqlite_read_age(struct database *database, enum sqlite_age *age, struct failure *failure)
{
    int64_t owner = database_integer(database, "PRAGMA application_id", NULL);
    int64_t objects = database_integer(database, "SELECT count(*) FROM sqlite_master", NULL);
    int64_t version = database_integer(database, "PRAGMA user_version", NULL);
    if (!database_end(database, failure))
        return false;
    bool is_new = owner == 0 && objects == 0 && version == 0;
    if (!is_new && (owner != APPLICATION_ID || version < OLDEST_VERSION))
        return FAIL(failure, "it belongs to another program; give another file");
    *age = is_new ? AGE_EMPTY : version < VERSION ? AGE_OLDER : AGE_CURRENT;
    return version <= VERSION ||
           FAIL(failure,
                "it is from a newer release (version %" PRId64 ", and this one knows up to %d); "
                "upgrade Bankwatch",
                version, VERSION);
}

bool database_verify_file(struct database *database, bool is_thorough, struct failure *failure)
{
    struct rows *row = database_row(
        database, is_thorough ? "PRAGMA integrity_check(1)" : "PRAGMA quick_check(1)", NULL);
    const char *finding = row ? column_text(row, 0) : NULL;
    if (finding && strcmp(finding, "ok") != 0) {
        const char *last_line = strrchr(finding, '\n');
        engine_note_damage(database->engine, last_line ? last_line + 1 : finding);
        engine_get_damage(database->engine, failure);
        database_fail(database, failure->message);
    }
    return database_end(database, failure);
}

static int note_log_size(void *context, sqlite3 *connection, const char *name, int pages)
{
    (void)connection, (void)name;
    struct sqlite_file *file = context;
    if (pages < file->log_pages)
        file->checkpoint_pages = file->usual_checkpoint_pages;
    file->log_pages = pages;
    return SQLITE_OK;
}

static bool make_durable(struct database *writer, struct failure *failure)
{
    char limit[64]; /* a PRAGMA takes no parameters */
    snprintf(limit, sizeof limit, "PRAGMA journal_size_limit = %d",
             file_of(writer)->usual_checkpoint_pages * PAGE_BYTES / 2 * 3);
    sqlite_script(writer, "PRAGMA page_size = 4096");
    struct rows *row = database_row(writer, "PRAGMA journal_mode = WAL", NULL);
    const char *mode = row ? column_text(row, 0) : NULL;
    if (!mode || strcmp(mode, "wal") != 0)
        database_fail(writer, "its file system cannot hold a write-ahead log; use a local disk");
    rows_end(row);
    sqlite_script(writer, "PRAGMA synchronous = FULL;"
                          "PRAGMA secure_delete = OFF;" /* else each freed page is written again */
                          "PRAGMA temp_store = MEMORY;"
                          "PRAGMA cache_size = -65536"); /* KiB */
    sqlite_script(writer, limit);
    sqlite3_wal_hook(sqlite_handle(writer), note_log_size, file_of(writer));
    return database_end(writer, failure);
}

static bool migrate(struct database *writer, struct failure *failure)
{
    enum sqlite_age age;
    if (!sqlite_read_age(writer, &age, failure) || !make_durable(writer, failure))
        return false;
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, VERSION);
    database_begin(writer, (struct give_up){0});
    if (age != AGE_CURRENT) {
        sqlite_script(writer, age == AGE_OLDER ? (const char *)before_tables : "");
        sqlite_script(writer, (const char *)tables);
        sqlite_script(writer, age == AGE_OLDER ? (const char *)after_tables : "");
        sqlite_script(writer, stamp);
    }
    database_add_figure_columns(writer);
    return database_end(writer, failure);
}

static void add_column(struct database *writer, const char *table, const char *name, int type)
{
    char sql[256];
    snprintf(sql, sizeof sql, "ALTER TABLE %s ADD COLUMN %s %s", table, name,
             type == SQL_REAL ? "REAL" : "INTEGER");
    if (!database_integer(writer, "SELECT 1 FROM pragma_table_info(?1) WHERE name = ?2",
                          VALUES(table, name)))
        sqlite_script(writer, sql);
}

static void claim_lead(struct database *writer)
{
    (void)writer; /* the lock on the file is that */
}

/* A commit only writes to the log. If the file then had no room for its pages, the log could never
 * start over, and nothing could be deleted. */
static void limit_growth(struct database *writer)
{
    struct sqlite_file *file = file_of(writer);
    bool was_limited = file->is_limited;
    int64_t disk_bytes, most_bytes;
    file->is_limited = !has_ample_room(file);
    if ((!file->is_limited && !was_limited) ||
        (most_bytes = most_file_bytes(file, &disk_bytes)) == NOT_MEASURED)
        return;
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA max_page_count = %" PRId64,
             file->is_limited ? most_bytes / PAGE_BYTES + 1 : MAX_PAGES);
    sqlite3_exec(sqlite_handle(writer), sql, NULL, NULL, NULL);
}

/* The log starts over only once all of it is in the file and no reader uses it, which readers that
 * overlap would prevent for ever. Reads that begin after the checkpoint use the file alone. After a
 * failure it is tried at once: on a full disk, the log's space is the one that can be had again. */
static void tidy(struct database *writer, bool has_failed, reader_wait *wait, void *context)
{
    struct sqlite_file *file = file_of(writer);
    int64_t disk_bytes, left_bytes = free_bytes(file, &disk_bytes);
    if ((has_failed && writer->lacks_room) ||
        (file->reserve_due_ns == INT64_MAX && left_bytes >= 0 &&
         left_bytes < log_room_bytes(file) / 2)) {
        unlink(file->reserve_path);
        file->reserve_due_ns = time_monotonic_ns() + RESERVE_RETRY_NS;
    }
    keep_reserve(file);
    limit_growth(writer);
    if (!has_failed && file->log_pages < file->checkpoint_pages)
        return;
    bool is_urgent = !has_failed && file->log_pages >= 4 * file->usual_checkpoint_pages;
    int64_t patience_ns = is_urgent ? URGENT_READER_PATIENCE_NS : READER_PATIENCE_NS;
    int in_log = 0, in_file = -1;
    wait(context, patience_ns);
    sqlite3_wal_checkpoint_v2(sqlite_handle(writer), NULL, SQLITE_CHECKPOINT_PASSIVE, &in_log,
                              &in_file);
    if (in_log == in_file)
        wait(context, patience_ns);
    file->checkpoint_pages = file->log_pages + file->usual_checkpoint_pages / 4;
}

/* Pages that are only in the log so far have yet to take their room in the file. */
static struct database_sizes sizes(struct database *database)
{
    struct sqlite_file *file = file_of(database);
    struct database_sizes sizes = {size_of(file->path), .log_bytes = size_of(file->log_path)};
    sizes.used_bytes = PAGE_BYTES * (database_integer(database, "PRAGMA page_count", NULL) -
                                     database_integer(database, "PRAGMA freelist_count", NULL));
    sizes.room_bytes = most_file_bytes(file, &sizes.disk_bytes);
    if (sizes.room_bytes != NOT_MEASURED) {
        sizes.room_bytes += size_of(file->copy_path) - sizes.used_bytes;
        sizes.room_bytes = sizes.room_bytes > 0 ? sizes.room_bytes : 0;
    }
    return sizes;
}

const struct engine_kind sqlite_kind = {
    .open = open_file,
    .close = close_file,
    .connect = connect_to,
    .disconnect = sqlite_disconnect,
    .migrate = migrate,
    .add_column = add_column,
    .claim_lead = claim_lead,
    .tidy = tidy,
    .sizes = sizes,
    .begin = sqlite_begin,
    .end = sqlite_end,
    .run = sqlite_run,
    .next = sqlite_next,
    .end_rows = sqlite_end_rows,
    .integer = sqlite_column_integer,
    .real = sqlite_column_real,
    .text = sqlite_column_text,
    .bytes = sqlite_column_bytes,
};
