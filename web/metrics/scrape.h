/* The text of /metrics. */
#ifndef BANKWATCH_SCRAPE_H
#define BANKWATCH_SCRAPE_H

#include "teams.h"
#include "view.h"

#define SCRAPE_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Figures count from `since_ns`. A family that is labelled by users' names has up to `limit`. */
void scrape_write(struct buffer *text, struct view *view, struct teams *teams, int64_t since_ns,
                  size_t limit);

#endif
