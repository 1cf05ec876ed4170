#include "problem_json.h"

#include "json_writer.h"

void problem_json_write(struct buffer *json, const char *key, const struct batch_problem *problem)
{
    json_open_object(json, key);
    json_text(json, "code", problem->code);
    json_text(json, "message", problem->message);
    json_close_object(json);
}
