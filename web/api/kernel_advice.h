/* A kernel's source lines and advice, as members of its reply. */
#ifndef BANKWATCH_KERNEL_ADVICE_H
#define BANKWATCH_KERNEL_ADVICE_H

#include "call.h"

enum store_status kernel_advice_write(struct call *call, int64_t kernel_id);

#endif
