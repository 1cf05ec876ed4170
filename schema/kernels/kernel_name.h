/* What a kernel is known by, from its symbol. */
#ifndef BANKWATCH_KERNEL_NAME_H
#define BANKWATCH_KERNEL_NAME_H

/* The symbol less the compiler's per-build hashes: equal for two builds of one kernel. The caller
 * frees it. NULL without memory. */
char *kernel_name_key(const char *symbol);

/* The symbol, demangled if it starts with _Z and that works within 64 KiB and 50 ms. Any thread may
 * call it. The caller frees the name. NULL if memory or processes have run out. */
char *kernel_name_demangle(const char *symbol);

#endif
