/* The part of identity_create that asks the system nothing, so that tests can give it any input. */
#ifndef BANKWATCH_IDENTITY_FROM_H
#define BANKWATCH_IDENTITY_FROM_H

#include "identity.h"
#include "process_info.h"

/* Keeps no pointer into `info`. NULL if out of memory. */
struct identity *identity_from(const struct process_info *info);

#endif
