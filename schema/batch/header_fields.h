/* Reads the fields of a batch's header. Only the first fault is kept, so they can be read one after
 * another with no check in between. A field that is null, or an empty text, counts as absent. */
#ifndef BANKWATCH_HEADER_FIELDS_H
#define BANKWATCH_HEADER_FIELDS_H

#include <cJSON.h>

#include "batch.h"
#include "batch_read_status.h"
#include "failure.h"

struct reading {
    enum batch_read_status status;
    struct failure *failure;
    char scope[64]; /* what a field's name follows in messages, such as "kernels[3]." */
};

void field_refuse(struct reading *reading, enum batch_read_status status, const char *name,
                  const char *cause);
void field_refuse_size(struct reading *reading, const char *name, size_t limit, const char *unit);
void field_require(struct reading *reading, const char *name, bool present);
const cJSON *field_find(struct reading *reading, const cJSON *object, const char *name);
const cJSON *field_as_object(struct reading *reading, const cJSON *value, const char *name);
const cJSON *field_array(struct reading *reading, const cJSON *object, const char *name,
                         size_t max_items);
const char *field_as_text(struct reading *reading, const cJSON *value, const char *name,
                          size_t max_bytes);
const char *field_text(struct reading *reading, const cJSON *object, const char *name);
const char *field_required_text(struct reading *reading, const cJSON *object, const char *name);
const char *field_id(struct reading *reading, const cJSON *object);
int64_t field_as_count(struct reading *reading, const cJSON *value, const char *name);
int64_t field_count(struct reading *reading, const cJSON *object, const char *name);
double field_number(struct reading *reading, const cJSON *object, const char *name, double highest);

/* 0 if there is no text. */
int64_t field_as_time(struct reading *reading, const char *text, const char *name);

void field_dimensions(struct reading *reading, const cJSON *object, const char *name,
                      int64_t dimensions[3]);

/* Makes the required object `name` the scope of the messages that follow. */
const cJSON *field_enter(struct reading *reading, const cJSON *json, const char *name);

const cJSON *field_enter_item(struct reading *reading, const cJSON *item, const char *array,
                              size_t index);

/* The index of the field's text among `names`, or `otherwise`. */
int field_choice(struct reading *reading, const cJSON *object, const char *name,
                 const char *const *names, int count, int otherwise);

#endif
