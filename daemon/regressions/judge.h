/* The thread that judges what has changed.
 *
 * A batch only notes which kernels changed, so a thousand batches of one run cost one verdict. An
 * idle daemon judges at once; a busy one about once a second, in short transactions with room for
 * ingest between them: while the rollups have a backlog, four fifths of the time. */
#ifndef BANKWATCH_JUDGE_H
#define BANKWATCH_JUDGE_H

#include "ingest.h"

struct judge;

/* NULL on failure. `ingest` must outlive the judge. */
struct judge *judge_start(struct ingest *ingest, worker_log *log, struct failure *failure);

/* Takes NULL too. What is left is judged after the next start. */
void judge_stop(struct judge *judge);

/* Waits, for a few seconds at most, until a run that has no commit has been judged, and the runs of
 * its workload with it. A check of such a run needs the open regressions. */
void judge_await_run(struct judge *judge, const char *run);

#endif
