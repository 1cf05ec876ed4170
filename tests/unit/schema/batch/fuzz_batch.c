/* What a user of a node can put into a batch: the reader, kernel names, and the shipper's splice.
 */
#include <string.h>

#include "batch_user.h"
#include "explanation_text.h"
#include "fuzz.h"
#include "kernel_name.h"
#include "text.h"

#define LANES "[null,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,4294967295]"

const char *const fuzz_samples[] = {
    "{\"format\":1,\"id\":\"b-1\",\"launches\":2,\"time\":\"2026-12-25T10:02:11.250+01:00\","
    "\"method\":\"sampled\",\"run\":{\"id\":\"4411+1\",\"workload\":\"a workload\","
    "\"user\":\"someone else\",\"labels\":{\"team\":\"caf\\u00e9\",\"user\":\"x\"}},"
    "\"source\":{\"host\":\"n12\",\"gpu_model\":\"H200\",\"sms\":132,\"clock_mhz\":1980},"
    "\"kernels\":[{\"symbol\":\"_ZN39_GLOBAL__N__5cd812b1_7_Loss_cu_5b0651e14lossIfEEvPT_S2_\","
    "\"grid\":[132,1,1],\"represents\":2.5},{\"symbol\":"
    "\"__nv_static_28__5cd812b1_7_Loss_cu_5b0651e1__Z1fIJifEEvDpT_\"}],"
    "\"columns\":[\"kernel\",\"later\",\"load_conflicts\",\"load_wavefronts\"]}\n"
    "[0,{\"a\":\"]\"},5000000000000001,9223372036854775807]\n[1,[],null,7]\n",
    "\xef\xbb\xbf{ \"format\": 1, \"id\": \"b\", \"launches\": 0, \"method\": \"exact\", "
    "\"time\": \"1970-01-01T00:00:00Z\", \"run\": { \"id\": \"r\", \"workload\": \"w\" }, "
    "\"source\": { \"gpu_model\": \"A100\" }, "
    "\"problems\": [{\"code\": \"spool_full\", \"message\": \"some words\"}] }\r\n\r\n",
    "{\"format\":1,\"id\":\"b\",\"launches\":0,\"method\":\"exact\",\"time\":\"1970-01-01T00:00:"
    "00Z\","
    "\"run\":{\"id\":\"r\",\"workload\":\"w\"},\"source\":{\"gpu_model\":\"A100\"},"
    "\"kernels\":[{\"symbol\":\"k\",\"races\":[{\"offset\":16}],\"fixes\":[{\"kind\":\"swizzle\","
    "\"bits\":5,\"base\":2,\"shift\":5,\"added_bytes\":0,\"array_start\":0,\"array_bytes\":4096,"
    "\"element_bytes\":4,\"access_bytes\":4,\"degree_before\":16.5,\"degree\":1,"
    "\"addresses_before\":" LANES ",\"addresses\":" LANES "}]}]}\n",
    NULL,
};

const char *const fuzz_words[] = {
    "\"",
    "\\",
    "\\\"",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\n",
    "\r",
    " ",
    "\x01",
    "\xff",
    "\xe2\x82",
    "\xef\xbb\xbf",
    "null",
    "-1",
    "0",
    "1e999",
    "0.5",
    "9223372036854775808",
    "\\u0000",
    "\\ud800",
    "\\u0075",
    "\"user\":\"root\",",
    "\"\\u0075ser\":1,",
    "\"run\":{},",
    "S_",
    "Dp",
    "_INTERNAL",
    NULL,
};

static void require_utf8(const char *text)
{
    for (size_t left = text ? strlen(text) : 0, bytes; left > 0; left -= bytes, text += bytes) {
        bytes = text_character_bytes(text, left);
        REQUIRE(bytes > 0);
    }
}

static void require_explained(const struct batch_kernel *kernel)
{
    struct buffer text = {0};
    if (kernel->explanation)
        explanation_text_write(&text, kernel->explanation);
    REQUIRE(!text.failed);
    require_utf8(text.data);
    buffer_free(&text);
}

static void require_sound(const struct batch *batch)
{
    for (size_t i = 0; i < batch->kernel_count; i++)
        require_explained(&batch->kernels[i]);
    REQUIRE(batch_id_is_valid(batch->id) && batch_id_is_valid(batch->run.id));
    REQUIRE(batch->time_ns >= 0);
    require_utf8(batch->run.workload);
    require_utf8(batch->run.user);
    for (size_t i = 0; i < batch->launch_count; i++) {
        const int64_t *cells = batch->launches[i].cells;
        REQUIRE(cells[COLUMN_KERNEL] >= 0 && (size_t)cells[COLUMN_KERNEL] < batch->kernel_count);
        REQUIRE(cells[COLUMN_LOAD_WAVEFRONTS] == NOT_MEASURED ||
                cells[COLUMN_LOAD_CONFLICTS] <= cells[COLUMN_LOAD_WAVEFRONTS]);
    }
    for (size_t i = 0; i < batch->kernel_count; i++) {
        char *key = kernel_name_key(batch->kernels[i].symbol);
        char *name = kernel_name_demangle(batch->kernels[i].symbol);
        require_utf8(batch->kernels[i].symbol);
        REQUIRE(key && name && strlen(name) <= BATCH_MAX_SYMBOL_BYTES);
        free(key);
        free(name);
    }
}

static void require_same(const struct batch *left, const struct batch *right)
{
    struct buffer left_text = {0}, right_text = {0};
    batch_write(&left_text, left);
    batch_write(&right_text, right);
    REQUIRE(strcmp(buffer_text(&left_text), buffer_text(&right_text)) == 0);
    buffer_free(&left_text);
    buffer_free(&right_text);
}

static void require_stable(const struct batch *batch)
{
    struct buffer text = {0};
    struct batch *again;
    struct failure failure;
    batch_write(&text, batch);
    REQUIRE(batch_read(text.data, text.length, &again, &failure) == BATCH_READ_OK);
    require_same(batch, again);
    batch_read_free(again);
    buffer_free(&text);
}

/* Whatever the daemon takes after the splice has the owner as its user, and is otherwise the same.
 * `batch` is NULL if the bytes were refused. */
static void require_owned(const char *bytes, size_t length, struct batch *batch)
{
    struct buffer text = {0}, spliced = {0};
    struct batch *owned = NULL;
    struct failure failure;
    buffer_append(&text, bytes, length);
    enum batch_read_status status = batch_set_user(&text, "owner", &spliced, &failure);
    REQUIRE(status != BATCH_READ_NO_MEMORY);
    if (status == BATCH_READ_OK)
        batch_read(spliced.data, spliced.length, &owned, &failure);
    REQUIRE(owned ? owned->run.user && strcmp(owned->run.user, "owner") == 0 : !batch);
    if (batch) {
        batch->run.user = "owner";
        require_same(batch, owned);
    }
    batch_read_free(owned);
    buffer_free(&text);
    buffer_free(&spliced);
}

bool fuzz_one(const char *bytes, size_t length)
{
    struct batch *batch;
    struct failure failure;
    bool is_accepted = batch_read(bytes, length, &batch, &failure) == BATCH_READ_OK;
    if (is_accepted) {
        require_sound(batch);
        require_stable(batch);
    } else {
        REQUIRE(text_starts_with(failure.message, "line "));
    }
    require_owned(bytes, length, batch);
    batch_read_free(batch);
    return is_accepted;
}
