/* The benchmark's control: CUPTI, used for a moment with none of Bankwatch's code. A call that
 * fails ends the process. */
#ifndef BANKWATCH_CUPTI_ALONE_H
#define BANKWATCH_CUPTI_ALONE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Subscribes and unsubscribes, as the library does before the job has a context. */
void cupti_alone_attach(const char *libcupti);

void cupti_alone_start_tracing(void);

/* Afterwards nothing is enabled. */
void cupti_alone_stop_tracing(void);

#ifdef __cplusplus
}
#endif

#endif
