/* Keeps the job from forking while the collector's thread is inside CUPTI.
 *
 * A child has none of its parent's other threads but all of their locks. If one of CUPTI's is held
 * at the fork, the child hangs as soon as it calls exit(). So the collector's thread holds a gate,
 * which it opens between calls and while it sleeps or writes, and a fork waits for it: a tenth of a
 * second at worst in practice, and a second at most. */
#ifndef BANKWATCH_FORK_GATE_H
#define BANKWATCH_FORK_GATE_H

/* Call once, before the thread starts. */
void fork_gate_install(void);

/* Makes the calling thread the gate's keeper, with the gate closed. On any other thread the
 * functions below do nothing. */
void fork_gate_keep(void);

void fork_gate_open(void);
void fork_gate_close(void);

/* Lets a waiting fork through. */
void fork_gate_yield(void);

#endif
