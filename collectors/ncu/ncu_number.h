/* Numbers as Nsight Compute and spreadsheets write them, in any locale and unit.
 *
 * Most numbers show their own decimal mark: 1,234.5 and 0,25 do, and so does 1.234.567. What
 * is left, such as 1,234, is read by the mark that the file's other numbers have shown.
 *
 * Nsight Compute's raw page writes scaled values with a point and six decimals in every locale, so
 * 1.420832 may stand beside 65.011.712 and says nothing of the file's mark. */
#ifndef BANKWATCH_NCU_NUMBER_H
#define BANKWATCH_NCU_NUMBER_H

#include <stdint.h>

#include "failure.h"

enum ncu_quantity {
    NCU_COUNT,
    NCU_NANOSECONDS,
    NCU_HERTZ,
};

struct ncu_notation {
    char decimal_mark; /* '.', ',' or, where unknown, 0 */
    char separator;    /* of the file's cells */
};

/* The decimal mark that this value proves, or 0. */
char ncu_number_mark(const char *text, const char *unit, enum ncu_quantity quantity,
                     char separator);

/* Gives the value in the quantity's own unit, rounded, or NOT_MEASURED for "n/a" and the like. A
 * failure's message is the rest of a sentence that starts with the value. */
bool ncu_number_read(const char *text, const char *unit, enum ncu_quantity quantity,
                     struct ncu_notation notation, int64_t *value, struct failure *failure);

#endif
