/* The plain webhook's body. */
#include "json_writer.h"
#include "regression_json.h"
#include "wording.h"

void webhook_write(struct buffer *body, const struct message *message)
{
    static const char *const events[] = {
        [ALERT_FIRING] = "firing", [ALERT_ENDED] = "ended", [ALERT_TEST] = "test"};
    struct buffer summary = {0}, url = {0};
    wording_headline(&summary, message);
    wording_link(&url, message, message->count == 1 ? message->regressions : NULL);
    json_open_object(body, NULL);
    json_text(body, "event", events[message->event]);
    json_text(body, "team", message->count > 0 ? message->regressions->team : NULL);
    json_text(body, "cause", message->cause);
    json_text(body, "summary", buffer_text(&summary));
    json_text(body, "url", buffer_text(&url));
    json_open_array(body, "regressions");
    for (size_t i = 0; i < message->count; i++)
        regression_write(body, &message->regressions[i]);
    json_close_array(body);
    json_close_object(body);
    body->failed |= summary.failed || url.failed;
    buffer_free(&summary);
    buffer_free(&url);
}
