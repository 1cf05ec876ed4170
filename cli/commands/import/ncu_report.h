/* Nsight Compute's own reports (.ncu-rep), which only its program `ncu` can read. */
#ifndef BANKWATCH_NCU_REPORT_H
#define BANKWATCH_NCU_REPORT_H

#include "text_file.h"

/* Goes by the contents. False for a pipe, and for a file that cannot be read. */
bool ncu_report_is_at(const char *path);

/* Has ncu write the report as CSV, and opens that. It has the report's time of change. */
struct text_file *ncu_report_open(const char *path, struct text_file_options options,
                                  struct failure *failure);

#endif
