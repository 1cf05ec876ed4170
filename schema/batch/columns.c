#include "columns.h"

const struct column batch_columns[COLUMN_COUNT] = {
#define COLUMN(id, text, summed, words, ...)                                                       \
    {.name = (text), .summing = (summed), .meaning = (words), __VA_ARGS__},
#include "columns.def"
};

enum batch_column columns_find_impossible(const int64_t cells[COLUMN_COUNT])
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        enum batch_column whole = batch_columns[column].part_of;
        if (whole && cells[whole] >= 0 && cells[column] > cells[whole])
            return column;
    }
    return 0;
}
