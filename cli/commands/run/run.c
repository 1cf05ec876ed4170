/* bankwatch run: runs a program under the collector and reports on it. */
#include <sys/wait.h>
#include <unistd.h>

#include "api.h"
#include "command.h"
#include "gate.h"
#include "injection.h"
#include "report.h"
#include "shipping.h"

static bool start_check(const struct settings *settings, struct gate *gate,
                        struct run_spool *run_spool, struct shipping *shipping,
                        struct failure *failure)
{
    const char *const *given = settings->given;
    if (!settings_is_on(settings, SETTING_CHECK))
        return !(given[SETTING_BASE] || given[SETTING_MAX_DEGREE] || given[SETTING_MAX_SLOWDOWN] ||
                 given[SETTING_POLICY] || given[SETTING_ALLOW_NEW]) ||
               FAIL(failure,
                    "--base, --max-degree, --max-slowdown, --policy and --allow-new need --check");
    if (!gate_open(gate, settings, run_spool, failure))
        return false;
    if (!gate->is_local)
        shipping->insists_ns = settings_duration_ns(settings, SETTING_TIMEOUT);
    return true;
}

/* Everything that can be refused is checked before the program starts. */
static bool start(const struct settings *settings, struct gate *gate, struct run_spool *run_spool,
                  struct shipping *shipping, struct child *child, struct failure *failure)
{
    if (!run_spool_open(run_spool, failure) ||
        !injection_prepare(settings, run_spool->folder, failure) ||
        !start_check(settings, gate, run_spool, shipping, failure))
        return false;
    if (settings->given[SETTING_KERNEL] &&
        !summary_keep_only(run_spool->summary, settings->given[SETTING_KERNEL]))
        return FAIL(failure, "out of memory");
    const char *save_path = gate->aside.data ? gate->aside.data : settings->given[SETTING_SAVE];
    shipping->shipper.client = api_connect(settings, &shipping->cancelled, failure);
    return shipping->shipper.client &&
           (!save_path || run_spool_save_to(run_spool, save_path, failure)) &&
           child_start(child, settings->operands, failure);
}

/* Returns the exit status for a program that succeeded. `gate` is NULL for no verdict. */
static int report(const struct settings *settings, struct gate *gate,
                  const struct shipping *shipping, bool was_killed)
{
    const struct run_spool *run_spool = shipping->run_spool;
    struct buffer text = {0}, checks = {0};
    if (run_spool->failed)
        command_say("%s", run_spool->failure.message);
    int status = gate ? gate_decide(gate, settings, shipping, &checks) : STATUS_OK;
    report_append(&text, settings, shipping, gate ? &checks : NULL, was_killed);
    bool is_complete = !run_spool->failed && !text.failed;
    if (text.failed)
        command_say("out of memory for the report");
    buffer_write_fd(&text, STDERR_FILENO);
    buffer_free(&text);
    buffer_free(&checks);
    return is_complete ? status : STATUS_ERROR;
}

int run_command(const struct settings *settings)
{
    struct child child;
    struct run_spool run_spool;
    struct shipping shipping = {0};
    struct gate gate = {0};
    struct failure failure;
    int own_status, wait_status = 0;
    bool keeps_batches = false;

    child_prepare(&child);
    if (start(settings, &gate, &run_spool, &shipping, &child, &failure)) {
        shipping_start(&shipping, &run_spool);
        wait_status = child_wait(&child);
        shipping_finish(&shipping, &child);
        bool is_checked = settings_is_on(settings, SETTING_CHECK) && wait_status == 0;
        own_status =
            report(settings, is_checked ? &gate : NULL, &shipping, WIFSIGNALED(wait_status));
        keeps_batches = report_keeps_batches(settings, &shipping);
    } else {
        own_status = command_fail(&failure);
    }
    http_client_destroy(shipping.shipper.client);
    gate_close(&gate);
    run_spool_close(&run_spool, keeps_batches);
    int program_status = child_end_alike(wait_status);
    return program_status != 0 ? program_status : own_status;
}
