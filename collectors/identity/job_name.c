#include "job_name.h"

#include <stdlib.h>
#include <string.h>

#include "program.h"

#define SEPARATORS "-_. "
#define HEX_DIGITS DIGITS "abcdef"

/* From these lengths on, a word is taken for a serial number or a hash. Shorter numbers are usually
 * sizes (resnet-50, context-4096), and shorter hex digits part of a real name. */
#define SERIAL_MIN_DIGITS 5
#define HASH_MIN_DIGITS 7

/* A multiple of this is a size too (context-32768), unless it is long enough to be a date. */
#define SIZE_UNIT 4096
#define SIZE_MAX_DIGITS 7

/* Names that say nothing about the work: schedulers' defaults, shells and wrappers. A name is
 * compared up to its first dot. */
#define GENERIC_NAMES                                                                              \
    "bash sh zsh csh tcsh ksh dash fish wrap interactive _interactive STDIN stdin NONAME (null) "  \
    "sbatch salloc srun batch job run submit script slurm env time uv conda pixi torchrun "        \
    "accelerate deepspeed mpirun mpiexec singularity apptainer enroot bankwatch submitit"

/* The pattern's length if `text` starts with whole words that match it, else 0. In a pattern, 9
 * stands for a digit, f for a hex digit, and - for a separator, a colon or a T. */
static size_t pattern_bytes(const char *text, const char *pattern)
{
    size_t length = 0;
    for (; pattern[length]; length++) {
        const char *allowed = pattern[length] == '9'   ? DIGITS
                              : pattern[length] == 'f' ? HEX_DIGITS
                                                       : SEPARATORS ":T";
        if (!text[length] || !strchr(allowed, text[length]))
            return 0;
    }
    return !text[length] || strchr(SEPARATORS, text[length]) ? length : 0;
}

/* The length of the UUID, date, hash or serial number that `text` starts with, or 0. */
static size_t changing_bytes(const char *text, const char *job_id)
{
    static const char *const patterns[] = {
        "ffffffff-ffff-ffff-ffff-ffffffffffff",
        "9999-99-99-99-99-99",
        "9999-99-99-99-99",
        "9999-99-99",
        "99999999-999999",
        "99999999-9999",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        size_t length = pattern_bytes(text, patterns[i]);
        if (length > 0)
            return length;
    }
    size_t length = strcspn(text, SEPARATORS);
    bool is_number = strspn(text, DIGITS) == length;
    bool is_job = length == strspn(job_id, DIGITS) && strncmp(text, job_id, length) == 0;
    bool is_hash = strspn(text, HEX_DIGITS) == length && strcspn(text, DIGITS) < length;
    bool is_size = is_number && length <= SIZE_MAX_DIGITS && *text != '0' &&
                   strtol(text, NULL, 10) % SIZE_UNIT == 0;
    bool is_serial =
        (is_number && length >= SERIAL_MIN_DIGITS) || (is_hash && length >= HASH_MIN_DIGITS);
    if (is_job || (is_serial && !is_size))
        return length;
    return 0;
}

void job_name_keep_stable_part(char name[FIELD_BYTES], const char *job_id)
{
    size_t kept = 0;
    for (const char *at = field_base_name(name); *at;) {
        size_t gap = strspn(at, SEPARATORS);
        const char *word = at + gap;
        size_t changing = changing_bytes(word, job_id);
        const char *end = word + (changing ? changing : strcspn(word, SEPARATORS));
        if (!changing && end > word) {
            const char *from = kept > 0 ? at : word;
            memmove(name + kept, from, (size_t)(end - from));
            kept += (size_t)(end - from);
        }
        at = end;
    }
    name[kept] = '\0';
    if (program_is_python(name) || field_is_one_of(name, strcspn(name, "."), GENERIC_NAMES))
        name[0] = '\0';
}
