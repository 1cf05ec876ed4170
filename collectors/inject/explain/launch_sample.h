/* Turns what a patched kernel logged into a sample of its launch, with source lines. */
#ifndef BANKWATCH_LAUNCH_SAMPLE_H
#define BANKWATCH_LAUNCH_SAMPLE_H

#include "address_sample.h"
#include "addresses.h"

/* The sample is the caller's to free, also after a failure. False without memory. */
bool launch_sample_make(const struct recorded_launch *launch, const struct vendor *vendor,
                        struct address_sample *sample);

void launch_sample_free(struct address_sample *sample);

/* Appends what was logged to the file `path`, unless that is "". tests/data/README.md has the
 * format. */
void launch_sample_record(const char *path, const struct recorded_launch *launch);

#endif
