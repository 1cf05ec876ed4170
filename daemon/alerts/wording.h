/* Alerts in words. What comes out is plain text, not yet escaped for anything. */
#ifndef BANKWATCH_WORDING_H
#define BANKWATCH_WORDING_H

#include "messages.h"

/* The kernel's name, or words for a whole workload. */
const char *wording_subject(const struct regression *regression);

/* One line for the whole message. */
void wording_headline(struct buffer *text, const struct message *message);

/* Sentences without the kernel's name: how much, since when, and what is at stake. */
void wording_details(struct buffer *text, const struct regression *regression);

/* The regression's page or, for NULL, that of all of them. */
void wording_link(struct buffer *url, const struct message *message,
                  const struct regression *regression);

#endif
