/* The detector's state as bytes, which are the same on every machine and from every compiler.
 *
 * Format 1 is the fields in the order in which detector_state.c visits them, little-endian. A flag
 * takes 1 byte, a small number 4, and any other number 8, a real one as an IEEE 754 double. Each
 * starts at a multiple of its size, and each group of fields at a multiple of 8. The bytes in
 * between mean nothing. An array has a fixed length, except that a track's shapes follow their
 * count.
 *
 * A saved state is all that is left of runs that have expired. So a change to the fields, or to the
 * length of an array, needs a new format number, and this format must still be read. */
#ifndef BANKWATCH_DETECT_DETECTOR_STATE_H
#define BANKWATCH_DETECT_DETECTOR_STATE_H

#include "detector.h"

#define DETECTOR_STATE_FORMAT 1

/* No state is longer. */
#define DETECTOR_STATE_MAX_BYTES ((size_t)256 * 1024)

/* Returns the length of what it wrote. `bytes` has room for DETECTOR_STATE_MAX_BYTES. */
size_t detector_save(const struct detector *detector, bool is_workload, unsigned char *bytes);

/* False if the bytes are damaged. The detector must then be reset. */
bool detector_load(struct detector *detector, bool is_workload, const unsigned char *bytes,
                   size_t length);

#endif
