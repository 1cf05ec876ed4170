/* Finds the part of a job's name that will be the same the next time it is submitted. */
#ifndef BANKWATCH_JOB_NAME_H
#define BANKWATCH_JOB_NAME_H

#include "field.h"

/* Removes folders, dates, hashes, long numbers and the job's own number, with which `job_id`
 * starts. Empties a name that says nothing about the work, such as bash. */
void job_name_keep_stable_part(char name[FIELD_BYTES], const char *job_id);

#endif
