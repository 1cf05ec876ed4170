#include "steps.h"

#include <sqlite3.h>
#include <stdatomic.h>
#include <stddef.h>

static _Atomic int64_t steps;

static int count_statement(unsigned event, void *context, void *statement, void *time)
{
    (void)event, (void)context, (void)time;
    steps += sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 1);
    return 0;
}

static int watch_connection(sqlite3 *connection, char **error, const sqlite3_api_routines *api)
{
    (void)error, (void)api;
    return sqlite3_trace_v2(connection, SQLITE_TRACE_PROFILE, count_statement, NULL);
}

void steps_begin_counting(void)
{
    sqlite3_auto_extension((void (*)(void))watch_connection);
}

int64_t steps_take(void)
{
    return atomic_exchange(&steps, 0);
}
