/* Lets as many threads as there are cores parse and pack batches at a time. A commit wakes
 * hundreds of them, and left alone they would crowd out the writer, and then all wait for it. */
#ifndef BANKWATCH_WORK_GATE_H
#define BANKWATCH_WORK_GATE_H

/* Each does nothing if the thread is in, or out, already. A thread leaves before it waits. */
void work_gate_enter(void);
void work_gate_leave(void);

#endif
