/* An explanation as reports and the API give it: with sentences, code and what drawings need. */
#ifndef BANKWATCH_EXPLANATION_TEXT_H
#define BANKWATCH_EXPLANATION_TEXT_H

#include "explanation.h"

/* Appends the members `fixes`, `obstacles` and `races` to an open JSON object. */
void explanation_text_write(struct buffer *json, const struct batch_explanation *explanation);

#endif
