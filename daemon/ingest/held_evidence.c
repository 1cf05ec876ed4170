#include "held_evidence.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runs.h"

#define MAX_HELD_ITEMS 4096

void held_evidence_pack(struct buffer *bytes, const struct evidence *item)
{
    unsigned char packed[4 * WORD_BYTES + (1 + EVIDENCE_SUM_COUNT) * MAX_VARINT_BYTES];
    unsigned char *end = put_word(packed, (uint64_t)item->kernel);
    end = put_word(end, (uint64_t)item->key);
    end = put_varint(end, (uint64_t)item->family + FAMILY_COUNT * (1 + (uint64_t)item->sizing));
    end = put_word(put_word(end, (uint64_t)item->variant), (uint64_t)item->first_ns);
    for (int sum = 0; sum < EVIDENCE_SUM_COUNT; sum++)
        end = put_real(end, item->sums[sum]);
    buffer_append(bytes, packed, (size_t)(end - packed));
}

bool held_evidence_unpack(struct database *writer, struct evidence_list *pile,
                          struct unpacking bytes)
{
    size_t count = pile->count;
    while (bytes.left > 0 &&
           database_require_memory(writer, ARRAY_RESERVE(pile->items, pile->capacity, count + 1))) {
        struct evidence *item = &pile->items[count++];
        *item = (struct evidence){.kernel = (int64_t)unpack_word(&bytes)};
        item->key = (int64_t)unpack_word(&bytes);
        uint64_t kind = unpack_varint(&bytes);
        item->family = (int)(kind % FAMILY_COUNT);
        if (kind >= FAMILY_COUNT) { /* release 0.1.0 packed none of these */
            item->sizing = (kind / FAMILY_COUNT - 1) % SIZING_COUNT;
            item->variant = (int64_t)unpack_word(&bytes);
            item->first_ns = (int64_t)unpack_word(&bytes);
        }
        for (int sum = 0; sum < EVIDENCE_SUM_COUNT; sum++)
            if (!isfinite(item->sums[sum] = unpack_real(&bytes)))
                return false;
    }
    if (!bytes.failed)
        pile->count = count;
    return !bytes.failed;
}

void held_evidence_append(struct database *writer, struct evidence_list *pile,
                          const struct evidence_list *more)
{
    if (more->count == 0 ||
        !database_require_memory(
            writer, ARRAY_RESERVE(pile->items, pile->capacity, pile->count + more->count)))
        return;
    memcpy(pile->items + pile->count, more->items, more->count * sizeof *more->items);
    pile->count += more->count;
}

static void hold(struct database *writer, int64_t run_id, int64_t hour,
                 const struct evidence_list *pile, int64_t due_ns)
{
    struct buffer bytes = {0};
    for (size_t i = 0; i < pile->count; i++)
        held_evidence_pack(&bytes, &pile->items[i]);
    database_require_memory(writer, !bytes.failed);
    database_send(
        writer,
        "INSERT INTO held_evidence (run_id, hour, due_ns, evidence) VALUES (?1, ?2, ?3, ?4)"
        " ON CONFLICT (run_id, hour) DO UPDATE SET evidence = ?4",
        VALUES(run_id, hour, due_ns, unpacking_of(&bytes)));
    buffer_free(&bytes);
}

static void hand_over(struct database *writer, int64_t run_id, int64_t hour,
                      const struct evidence_list *pile)
{
    _Static_assert(EVIDENCE_SUM_COUNT == 9, "the table has a column for each");
    for (size_t i = 0; i < pile->count; i++) {
        const struct evidence *item = &pile->items[i];
        const double *sums = item->sums;
        database_send_row(
            writer,
            "INSERT INTO evidence AS e"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)"
            " ON CONFLICT (run_id, kernel_id, hour, key) DO UPDATE"
            " SET measured = e.measured + excluded.measured,"
            " launches = e.launches + excluded.launches, work = e.work + excluded.work,"
            " conflicts = e.conflicts + excluded.conflicts, timed = e.timed + excluded.timed,"
            " log_ns = e.log_ns + excluded.log_ns, gpu_ns = e.gpu_ns + excluded.gpu_ns,"
            " lost_ns = e.lost_ns + excluded.lost_ns,"
            " lost_basis_ns = e.lost_basis_ns + excluded.lost_basis_ns,"
            " sizing = greatest(e.sizing, excluded.sizing),"
            " first_ns = least(e.first_ns, excluded.first_ns)",
            VALUES(run_id, item->kernel, hour, item->key ^ item->variant, item->family, sums[0],
                   sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7], sums[8],
                   item->variant, item->sizing, item->first_ns));
    }
    for (size_t i = 0; i < pile->count; i++)
        if (i == 0 || pile->items[i - 1].kernel != pile->items[i].kernel)
            database_send_row(writer,
                              "INSERT INTO changed_kernels AS c VALUES (?1, ?2, ?3)"
                              " ON CONFLICT (run_id, kernel_id) DO UPDATE SET hour = excluded.hour"
                              " WHERE excluded.hour < c.hour",
                              VALUES(run_id, pile->items[i].kernel, hour));
    database_send(writer, "DELETE FROM held_evidence WHERE run_id = ?1 AND hour = ?2",
                  VALUES(run_id, hour));
}

bool held_evidence_add(struct database *writer, int64_t run_id, int64_t hour,
                       struct evidence_list *pile, int64_t due_ns)
{
    struct rows *row =
        database_row(writer, "SELECT evidence FROM held_evidence WHERE run_id = ?1 AND hour = ?2",
                     VALUES(run_id, hour));
    struct unpacking none = {0}, held = row ? column_bytes(row, 0) : none;
    bool is_sound = held_evidence_unpack(writer, pile, held);
    if (!is_sound)
        runs_keep_damaged(writer, VALUES(run_id, hour * HOUR_NS, none, none, held, none));
    rows_end(row);
    evidence_list_sort(pile);
    if (due_ns != 0 && pile->count <= MAX_HELD_ITEMS)
        hold(writer, run_id, hour, pile, due_ns);
    else
        hand_over(writer, run_id, hour, pile);
    pile->count = 0;
    return is_sound;
}

static bool release_first(struct database *writer, struct rows *rows, int64_t *damaged_count)
{
    if (!rows_next(rows))
        return false;
    int64_t run_id = column_integer(rows, 0), hour = column_integer(rows, 1);
    rows_end(rows);
    struct evidence_list pile = {0};
    *damaged_count += !held_evidence_add(writer, run_id, hour, &pile, 0);
    free(pile.items);
    return true;
}

bool held_evidence_release_due(struct database *writer, int64_t now_ns, int64_t *damaged_count)
{
    return release_first(writer,
                         database_query(writer,
                                        "SELECT run_id, hour FROM held_evidence WHERE due_ns <= ?1"
                                        " ORDER BY due_ns LIMIT 1",
                                        VALUES(now_ns)),
                         damaged_count);
}

int64_t held_evidence_release(struct database *writer, const char *condition, const char *text)
{
    int64_t damaged_count = 0;
    for (bool has_more = true; has_more;) {
        struct statement sql = {0};
        statement_add(&sql, "SELECT run_id, hour FROM held_evidence WHERE ", NULL);
        statement_add(&sql, condition, VALUES(text, text));
        has_more = release_first(writer, statement_run(writer, &sql), &damaged_count);
    }
    return damaged_count;
}
