/* The detector's state as bytes, which are the same on every machine and from every compiler.
 *
 * It is the fields in the order in which detector_state.c visits them, little-endian. A flag takes
 * 1 byte, a small number 4, and any other number 8, a real one as an IEEE 754 double. Each starts
 * at a multiple of its size, and each group of fields at a multiple of 8. The bytes in between mean
 * nothing. An array has a fixed length or follows its count.
 *
 * Format 1, of release 0.1.0, has the tracks of one kernel or a workload's share. Format 2 has the
 * lineages of a stem or the share, and a flag before each group that may be empty.
 *
 * A saved state is all that is left of runs that have expired. So a change to the fields, or to the
 * length of an array, needs a new format number, and these formats must still be read. */
#ifndef BANKWATCH_DETECT_DETECTOR_STATE_H
#define BANKWATCH_DETECT_DETECTOR_STATE_H

#include "detector.h"

#define DETECTOR_STATE_FORMAT 2

/* Appends to an empty buffer. The caller checks `bytes->failed`. */
void detector_save(const struct detector *detector, struct buffer *bytes);

/* Both are false if the bytes are damaged or memory has run out. The first needs an empty detector.
 * The second reads format 1, and adds the kernel or, for 0, the share. */
bool detector_load(struct detector *detector, const void *bytes, size_t length);
bool detector_load_first_format(struct detector *detector, int64_t kernel, const void *bytes,
                                size_t length);

#endif
