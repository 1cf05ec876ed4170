#include "ncu_fields.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* The names of the counters are in columns.def. */
static const struct ncu_name other_names[] = {
    {"gpc__cycles_elapsed.avg.per_second", NCU_CLOCK_HZ, NCU_HERTZ},
    {"sm__cycles_elapsed.avg.per_second", NCU_CLOCK_HZ, NCU_HERTZ},
    {"gpc__frequency", NCU_CLOCK_HZ, NCU_HERTZ},
    {"SM Frequency", NCU_CLOCK_HZ, NCU_HERTZ},
    {"device__attribute_clock_rate", NCU_TOP_CLOCK_KHZ, NCU_COUNT},
    {"launch__sm_count", NCU_SMS, NCU_COUNT},
    {"# SMs", NCU_SMS, NCU_COUNT},
    {"device__attribute_multiprocessor_count", NCU_SMS, NCU_COUNT},
    {"dram__bytes_write.sum", NCU_DRAM_WRITE_BYTES, NCU_COUNT},
    {"launch__shared_mem_per_block_static", NCU_STATIC_SHARED_BYTES, NCU_COUNT},
    {"Static Shared Memory Per Block", NCU_STATIC_SHARED_BYTES, NCU_COUNT},
    {"launch__shared_mem_per_block_dynamic", NCU_DYNAMIC_SHARED_BYTES, NCU_COUNT},
    {"Dynamic Shared Memory Per Block", NCU_DYNAMIC_SHARED_BYTES, NCU_COUNT},
    {"launch__registers_per_thread", NCU_REGISTERS, NCU_COUNT},
    {"Registers Per Thread", NCU_REGISTERS, NCU_COUNT},
    {"launch__grid_dim_x", NCU_GRID_X, NCU_COUNT},
    {"launch__grid_dim_y", NCU_GRID_Y, NCU_COUNT},
    {"launch__grid_dim_z", NCU_GRID_Z, NCU_COUNT},
    {"launch__block_dim_x", NCU_BLOCK_X, NCU_COUNT},
    {"launch__block_dim_y", NCU_BLOCK_Y, NCU_COUNT},
    {"launch__block_dim_z", NCU_BLOCK_Z, NCU_COUNT},
    {"launch__grid_size", NCU_GRID_SIZE, NCU_COUNT},
    {"launch__block_size", NCU_BLOCK_SIZE, NCU_COUNT},
    {"Grid Size", .field = NCU_GRID},
    {"Grid Size", NCU_GRID_SIZE, NCU_COUNT},
    {"Block Size", .field = NCU_BLOCK},
    {"Block Size", NCU_BLOCK_SIZE, NCU_COUNT},
    {"device__attribute_display_name", .field = NCU_GPU_MODEL},
    {"Device Name", .field = NCU_GPU_MODEL},
    {"CC", .field = NCU_CAPABILITY},
    {"Mangled Name", .field = NCU_KERNEL},
    {"Demangled Name", .field = NCU_KERNEL},
    {"Kernel Name", .field = NCU_KERNEL},
    {"Function Name", .field = NCU_KERNEL},
    {"ID", .field = NCU_ID},
    {"Process ID", .field = NCU_PROCESS_ID},
    {"Process Name", .field = NCU_PROCESS},
    {"Process", .field = NCU_PROCESS},
    {"Host Name", .field = NCU_HOST},
    {"Kernel Time", .field = NCU_TIME},
    {"Time", .field = NCU_TIME},
    {"Metric Name", .field = NCU_METRIC_NAME},
    {"Metric Unit", .field = NCU_METRIC_UNIT},
    {"Metric Value", .field = NCU_METRIC_VALUE},
    {"Invocations", .field = NCU_INVOCATIONS},
};

/* Every name, ended by one without a text. */
static const struct ncu_name *all_names(void)
{
    static struct ncu_name
        names[COLUMN_COUNT * (1 + COLUMN_MAX_NCU_NAMES) + COUNT_OF(other_names) + 1];
    if (names->text)
        return names;
    struct ncu_name *next = names;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        const struct column *column = &batch_columns[i];
        struct ncu_name name = {column->divisor ? NULL : column->metric, NCU_COLUMN(i),
                                column->unit == UNIT_NANOSECONDS ? NCU_NANOSECONDS : NCU_COUNT};
        for (int other = 0; name.text; other++) {
            *next++ = name;
            name.text = other < COLUMN_MAX_NCU_NAMES ? column->ncu_names[other] : NULL;
        }
    }
    memcpy(next, other_names, sizeof other_names);
    return names;
}

bool ncu_name_is_metric(const struct ncu_name *name)
{
    return strstr(name->text, "__");
}

bool ncu_field_is_traffic(enum ncu_field field)
{
    return field >= NCU_FIRST_NUMBER && field <= NCU_LAST_COLUMN &&
           batch_columns[field - NCU_FIRST_NUMBER].split == SPLIT_BY_TRAFFIC;
}

void ncu_append_command(struct buffer *text)
{
    buffer_append_text(text, "ncu --csv --page raw --print-units base --print-kernel-base mangled "
                             "--log-file profile.csv --metrics sm__cycles_elapsed.max");
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (batch_columns[column].summing == SUMMED && batch_columns[column].metric)
            buffer_format(text, ",%s", batch_columns[column].metric);
    buffer_append_text(text, " PROGRAM");
}

static bool is_same_name(const char *text, const char *end, const char *name)
{
    for (;; text++, name++) {
        while (text < end && !isalnum((unsigned char)*text))
            text++;
        while (*name && !isalnum((unsigned char)*name))
            name++;
        if (text == end || !*name)
            return text == end && !*name;
        if (tolower((unsigned char)*text) != tolower((unsigned char)*name))
            return false;
    }
}

struct ncu_label ncu_label_read(const char *text, bool is_metric)
{
    struct ncu_label label = {0};
    const char *last = strrchr(text, '(');
    if (is_metric && last && strstr(last, "__"))
        text = last + 1;
    const char *end = text + strcspn(text, "[(");
    for (const struct ncu_name *name = all_names(); name->text && !label.name; name++) {
        bool may_be_metric = name->field >= NCU_FIRST_NUMBER || name->field == NCU_GPU_MODEL;
        if ((may_be_metric || !is_metric) && is_same_name(text, end, name->text))
            label.name = name;
    }
    if (label.name && *end)
        snprintf(label.unit, sizeof label.unit, "%.*s", (int)strcspn(end + 1, "])"), end + 1);
    return label;
}
