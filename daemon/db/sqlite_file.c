/* A SQLite database as a whole: its lock, its version, its log and its copies.
 *
 * One connection writes and checkpoints: SQLite before 3.51.3 can corrupt a WAL database when two
 * do so at once. A lock on the file keeps a second daemon away for the same reason. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "engine.h"
#include "file_system.h"
#include "sqlite_connection.h"
#include "times.h"

#define APPLICATION_ID 0x426b5774 /* "BkWt", in the file's header */
#define OLDEST_VERSION 3          /* that of release 0.1.0 */
#define VERSION 5

/* The log is moved into the file at 64 MiB. Writing waits a moment for readers that are in the way,
 * and from 256 MiB on for much longer. */
#define CHECKPOINT_PAGES 16384
#define URGENT_CHECKPOINT_PAGES (4 * CHECKPOINT_PAGES)
#define READER_PATIENCE_NS (100 * MILLISECOND_NS)
#define URGENT_READER_PATIENCE_NS (10 * SECOND_NS)

#define PAGES_COPIED_AT_ONCE 1024
#define MEBIBYTE (INT64_C(1024) * 1024)
#define SPARE_BYTES (256 * MEBIBYTE) /* what a copy must leave free for ingest */

static const unsigned char tables[] = {
#include "tables.sql.inc"
};
static const unsigned char before_tables[] = {
#include "sqlite_3_before_tables.sql.inc"
};
static const unsigned char after_tables[] = {
#include "sqlite_3_after_tables.sql.inc"
};

struct engine {
    char path[PATH_MAX], log_path[PATH_MAX + 8], copy_path[PATH_MAX + 32];
    int lock_fd;
    sqlite3 *writer;
    int log_pages, checkpoint_pages;
};

static bool take_file(struct engine *engine, const char *path, struct failure *failure)
{
    if (!file_system_is_local(path, FILE_SYSTEM_MOUNTS, failure))
        return false;
    engine->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    /* SQLite gives some relative names, such as ":memory:", another meaning. */
    if (engine->lock_fd < 0 || !realpath(path, engine->path) ||
        flock(engine->lock_fd, LOCK_EX | LOCK_NB) != 0)
        return FAIL(failure, "%s",
                    errno == EWOULDBLOCK ? "another daemon is using it" : strerror(errno));
    snprintf(engine->log_path, sizeof engine->log_path, "%s-wal", engine->path);
    snprintf(engine->copy_path, sizeof engine->copy_path, "%s-backup-in-progress", engine->path);
    unlink(engine->copy_path); /* of a daemon that died while it made a copy */
    return true;
}

struct engine *engine_open(const char *name, struct failure *failure)
{
    /* Counting its memory has SQLite take one lock for each allocation of all threads. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    struct engine *engine = malloc(sizeof *engine);
    if (!engine) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *engine = (struct engine){.lock_fd = -1, .checkpoint_pages = CHECKPOINT_PAGES};
    if (take_file(engine, name, failure))
        return engine;
    engine_close(engine);
    return NULL;
}

/* Closing the lock's descriptor while a connection is open would drop SQLite's own locks. */
void engine_close(struct engine *engine)
{
    if (engine && engine->lock_fd >= 0)
        close(engine->lock_fd);
    free(engine);
}

struct database *engine_connect(struct engine *engine, bool writes, struct failure *failure)
{
    return sqlite_connect(engine->path, writes, failure);
}

static bool read_version(struct database *writer, int64_t *version, struct failure *failure)
{
    int64_t owner = database_integer(writer, "PRAGMA application_id", NULL);
    int64_t objects = database_integer(writer, "SELECT count(*) FROM sqlite_master", NULL);
    *version = database_integer(writer, "PRAGMA user_version", NULL);
    if (!database_end(writer, failure))
        return false;
    bool is_new = owner == 0 && objects == 0 && *version == 0;
    if (!is_new && (owner != APPLICATION_ID || *version < OLDEST_VERSION))
        return FAIL(failure, "it belongs to another program; give --db another file");
    return *version <= VERSION ||
           FAIL(failure,
                "it is from a newer release (version %" PRId64 ", and this one knows up to %d); "
                "upgrade Bankwatch",
                *version, VERSION);
}

static int note_log_size(void *context, sqlite3 *connection, const char *name, int pages)
{
    (void)connection, (void)name;
    struct engine *engine = context;
    if (pages < engine->log_pages)
        engine->checkpoint_pages = CHECKPOINT_PAGES;
    engine->log_pages = pages;
    return SQLITE_OK;
}

static bool make_durable(struct engine *engine, struct database *writer, struct failure *failure)
{
    sqlite_script(writer, "PRAGMA page_size = 4096");
    struct rows *row = database_row(writer, "PRAGMA journal_mode = WAL", NULL);
    const char *mode = row ? column_text(row, 0) : NULL;
    if (!mode || strcmp(mode, "wal") != 0)
        database_fail(writer, "its file system cannot hold a write-ahead log; use a local disk");
    rows_end(row);
    sqlite_script(writer, "PRAGMA synchronous = FULL;"
                          "PRAGMA secure_delete = OFF;" /* else each freed page is written again */
                          "PRAGMA temp_store = MEMORY;"
                          "PRAGMA cache_size = -65536;"             /* KiB */
                          "PRAGMA journal_size_limit = 100663296"); /* bytes */
    engine->writer = sqlite_handle(writer);
    sqlite3_wal_hook(engine->writer, note_log_size, engine);
    return database_end(writer, failure);
}

bool engine_migrate(struct engine *engine, struct database *writer, struct failure *failure)
{
    int64_t version;
    if (!read_version(writer, &version, failure) || !make_durable(engine, writer, failure))
        return false;
    if (version == VERSION)
        return true;
    char stamp[96]; /* a PRAGMA takes no parameters */
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, VERSION);
    database_begin(writer, (struct give_up){0});
    sqlite_script(writer, version > 0 ? (const char *)before_tables : "");
    sqlite_script(writer, (const char *)tables);
    sqlite_script(writer, version > 0 ? (const char *)after_tables : "");
    sqlite_script(writer, stamp);
    return database_end(writer, failure);
}

void engine_add_column(struct database *writer, const char *table, const char *name, int type)
{
    char sql[256];
    snprintf(sql, sizeof sql, "ALTER TABLE %s ADD COLUMN %s %s", table, name,
             type == SQL_REAL ? "REAL" : "INTEGER");
    if (!database_integer(writer, "SELECT 1 FROM pragma_table_info(?1) WHERE name = ?2",
                          VALUES(table, name)))
        sqlite_script(writer, sql);
}

/* The log starts over only once all of it is in the file and no reader uses it, which readers that
 * overlap would prevent for ever. Reads that begin after the checkpoint use the file alone. After a
 * failure it is tried at once: on a full disk, the log's space is the one that can be had again. */
void engine_tidy(struct engine *engine, bool has_failed, reader_wait *wait, void *context)
{
    if (!has_failed && engine->log_pages < engine->checkpoint_pages)
        return;
    bool is_urgent = !has_failed && engine->log_pages >= URGENT_CHECKPOINT_PAGES;
    int64_t patience_ns = is_urgent ? URGENT_READER_PATIENCE_NS : READER_PATIENCE_NS;
    int in_log = 0, in_file = -1;
    wait(context, patience_ns);
    sqlite3_wal_checkpoint_v2(engine->writer, NULL, SQLITE_CHECKPOINT_PASSIVE, &in_log, &in_file);
    if (in_log == in_file)
        wait(context, patience_ns);
    engine->checkpoint_pages = engine->log_pages + CHECKPOINT_PAGES / 4;
}

void engine_sizes(struct engine *engine, int64_t *database_bytes, int64_t *log_bytes)
{
    struct stat file;
    *database_bytes = fstat(engine->lock_fd, &file) == 0 ? file.st_size : 0;
    *log_bytes = stat(engine->log_path, &file) == 0 ? file.st_size : 0;
}

/* The copy is read through the writer. SQLite passes that connection's changes on to the pages
 * already copied, so the copy is of the moment at which it ends. A reader would see one state too,
 * but the log would grow for as long as it took. */
struct engine_copy {
    struct engine *engine;
    int fd;
    sqlite3 *connection;
    sqlite3_backup *backup;
    int result;
};

static bool has_room(struct engine *engine, struct failure *failure)
{
    int64_t database_bytes, log_bytes;
    engine_sizes(engine, &database_bytes, &log_bytes);
    int64_t needed_bytes = database_bytes + log_bytes + SPARE_BYTES;
    struct statvfs disk;
    return fstatvfs(engine->lock_fd, &disk) != 0 ||
           disk.f_bavail * disk.f_frsize >= (uint64_t)needed_bytes ||
           FAIL(failure, "a copy needs %" PRId64 " MiB free beside the database",
                needed_bytes / MEBIBYTE);
}

struct engine_copy *engine_begin_copy(struct engine *engine, struct failure *failure)
{
    if (!has_room(engine, failure))
        return NULL;
    struct engine_copy *copy = malloc(sizeof *copy);
    int fd = copy ? open(engine->copy_path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (fd < 0) {
        failure_set(failure, "cannot make the copy %s: %s", engine->copy_path, strerror(errno));
        free(copy);
        return NULL;
    }
    *copy = (struct engine_copy){.engine = engine, .fd = fd};
    copy->result =
        sqlite3_open_v2(engine->copy_path, &copy->connection, SQLITE_OPEN_READWRITE, NULL);
    if (copy->result == SQLITE_OK)
        copy->result =
            sqlite3_exec(copy->connection, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
                         NULL, NULL, NULL);
    return copy;
}

bool engine_copy_more(struct engine_copy *copy)
{
    if (copy->result != SQLITE_OK)
        return false;
    if (!copy->backup)
        copy->backup = sqlite3_backup_init(copy->connection, "main", copy->engine->writer, "main");
    copy->result =
        copy->backup ? sqlite3_backup_step(copy->backup, PAGES_COPIED_AT_ONCE) : SQLITE_NOMEM;
    if (copy->result != SQLITE_OK)
        sqlite3_backup_finish(copy->backup);
    return copy->result == SQLITE_OK;
}

int engine_end_copy(struct engine_copy *copy, struct failure *failure)
{
    int fd = copy->result == SQLITE_DONE ? copy->fd : -1;
    sqlite3_close(copy->connection);
    unlink(copy->engine->copy_path);
    if (fd < 0) {
        failure_set(failure, "cannot make the copy %s: %s", copy->engine->copy_path,
                    sqlite3_errstr(copy->result));
        close(copy->fd);
    }
    free(copy);
    return fd;
}
