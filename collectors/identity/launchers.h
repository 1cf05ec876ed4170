/* The launchers that are recognised, and the variables in which each describes a launch. A launcher
 * is a program such as torchrun or mpirun, which starts several copies (ranks) of another. */
#ifndef BANKWATCH_LAUNCHERS_H
#define BANKWATCH_LAUNCHERS_H

#include <stdbool.h>
#include <stddef.h>

/* Every text but `name` and `id_option` lists variables with spaces between them, or is NULL. The
 * first that is set counts, except in `id`, where all do. */
struct launcher {
    const char *name;
    const char *detected_by; /* set in every process that it starts */
    const char *rank;
    const char *size;       /* how many ranks there are */
    const char *local_size; /* how many of them are on this node */
    const char *nodes;
    const char *id;        /* names one launch, alike on all its nodes */
    const char *id_option; /* an option of the launcher's process on each node that does the same */
    const char *port;      /* where the ranks meet; the next launch often has the same */
    const char *address;   /* likewise, but each node may spell it differently */

    bool id_is_generated;     /* the launcher makes up a new one each time; the user does not */
    bool starts_own_daemons;  /* on the other nodes, by srun or ssh; only ranks there see that */
    bool set_by_programs_too; /* so only values that the program was started with count */
};

/* One launcher may start another, as mpirun does torchrun. The inner one comes first. */
extern const struct launcher launchers[];
extern const size_t launcher_count;

#endif
