/* A batch's header is some 700 of cJSON's allocations, which cost a fifth of the daemon's time as
 * calls to malloc. While a thread has an arena open, they are cut from a few blocks instead. */
#ifndef BANKWATCH_JSON_ARENA_H
#define BANKWATCH_JSON_ARENA_H

/* Before any other thread uses cJSON. Until then, an arena changes nothing. */
void json_arena_install(void);

/* What cJSON allocates on this thread in between, it must also free in between. */
void json_arena_open(void);
void json_arena_close(void);

#endif
