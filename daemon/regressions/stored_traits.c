#include "stored_traits.h"

#include "observations.h"

void stored_traits_add_labels(struct database *database, int64_t run_id, struct run_traits *traits)
{
    struct rows *rows = database_query(
        database, "SELECT name, value FROM run_labels WHERE run_id = ?1", VALUES(run_id));
    while (rows_next(rows))
        if (column_text(rows, 0))
            traits_add_label(traits, column_text(rows, 0), column_text(rows, 1));
}

static void add_stem(void *traits, int64_t stem_id, const struct evidence_list *shapes)
{
    traits_add_stem(traits, stem_id, shapes->items, shapes->count);
}

static void pack(struct buffer *bytes, const struct run_traits *traits)
{
    pack_varint(bytes, (uint64_t)traits->varied_stems);
    pack_varint(bytes, traits->label_count);
    for (size_t i = 0; i < traits->label_count; i++)
        pack_varint(bytes, (uint64_t)traits->labels[i].name << 32 | traits->labels[i].value);
    for (const struct size_trait *each = traits->sizes; each < traits->sizes + traits->size_count;
         each++)
        pack_varint(bytes, (uint64_t)each->stem << 32 | (uint64_t)each->mean << 16 | each->most);
}

bool stored_traits_unpack(struct unpacking bytes, struct run_traits *traits)
{
    traits->varied_stems = (int)(unpack_varint(&bytes) % INT32_MAX);
    uint64_t label_count = unpack_varint(&bytes);
    traits->label_count = traits->size_count = 0;
    while (traits->label_count < label_count && traits->label_count < TRAITS_MAX_LABELS) {
        uint64_t word = unpack_varint(&bytes);
        traits->labels[traits->label_count++] = (struct label_trait){word >> 32, (uint32_t)word};
    }
    while (bytes.left > 0 && traits->size_count < TRAITS_MAX_SIZES) {
        uint64_t word = unpack_varint(&bytes);
        traits->sizes[traits->size_count++] =
            (struct size_trait){word >> 32, (uint16_t)(word >> 16), (uint16_t)word};
    }
    return !bytes.failed && bytes.left == 0;
}

bool stored_traits_renew(struct database *writer, int64_t run_id, struct run_traits *traits)
{
    struct buffer bytes = {0};
    *traits = (struct run_traits){.code = traits->code, traits->configuration};
    stored_traits_add_labels(writer, run_id, traits);
    observations_visit_stems(writer, run_id, 0, add_stem, traits);
    pack(&bytes, traits);
    bool has_changed = database_require_memory(writer, !bytes.failed) &&
                       database_change(writer,
                                       "UPDATE judged_runs SET traits = ?2 WHERE run_id = ?1"
                                       " AND (traits ISNULL OR traits <> ?2)",
                                       VALUES(run_id, unpacking_of(&bytes)));
    buffer_free(&bytes);
    return has_changed;
}
