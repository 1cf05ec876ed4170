/* Clocks, and times as text. A time is nanoseconds since 1970 in UTC, which reaches to 2262. */
#ifndef BANKWATCH_TIMES_H
#define BANKWATCH_TIMES_H

#include <stdbool.h>
#include <stdint.h>

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)
#define MINUTE_NS (60 * SECOND_NS)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)

#define TIME_TEXT_BYTES 40

int64_t time_now_ns(void);
int64_t time_monotonic_ns(void);

/* RFC 3339 in UTC, with as many of 0, 3, 6 or 9 decimals as the time needs. */
void time_format(int64_t time_ns, char text[TIME_TEXT_BYTES]);

/* RFC 3339, with its offset. */
bool time_parse_rfc3339(const char *text, int64_t *time_ns);

/* HTTP's form, as in "Sun, 06 Nov 1994 08:49:37 GMT". Parsing gives 0 for NULL or any other. */
#define HTTP_DATE_FORMAT "%a, %d %b %Y %H:%M:%S GMT"
int64_t time_parse_http_date(const char *text);

/* Numbers with units from ns to years of 365 days, larger first: "1.5h", "1h30m", "7 days". */
bool time_parse_duration(const char *text, int64_t *duration_ns);

/* A time as people type it: RFC 3339; the same without seconds or offset, or just the date, taken
 * as UTC; epoch seconds from 1973 or milliseconds from 2001, or 0; "now"; or an age such as "7d",
 * "now-7d" or "7 days ago", counted back from `now_ns`. */
bool time_parse_moment(const char *text, int64_t now_ns, int64_t *time_ns);

#endif
