/* The part of a kernel's name that stays when its generator counts, hashes or numbers lines anew.
 */
#ifndef BANKWATCH_KERNEL_STEM_H
#define BANKWATCH_KERNEL_STEM_H

#include <stdint.h>

struct kernel_stem {
    int64_t hash;   /* equal for names that differ only in such parts; above 0 */
    int64_t number; /* the last of them that is a counter, or -1 */
};

/* Of a demangled name. A template's numbers are the author's, and stay. */
struct kernel_stem kernel_stem_of(const char *name);

#endif
