#include "command.h"
#include "ncu_batches.h"
#include "sources.h"

static void show_checking(void *destination)
{
    destination_show_progress(destination, "checking", 1);
}

static void show_importing(void *destination)
{
    destination_show_progress(destination, "importing", 1);
}

static bool send_batch(void *destination, const struct batch *batch, struct failure *failure)
{
    return destination_send(destination, batch, NULL, failure);
}

/* Says what the figures will lack. */
static void remark(const char *name, const struct ncu_survey *survey, bool has_gpu_model)
{
    if (survey->lacks_gpu_model && !has_gpu_model)
        command_say("%s: it does not name its GPU; --gpu-model puts it with that GPU's other runs",
                    name);
    if (!survey->has_degree)
        command_say("%s: it has no wavefronts to go with its conflicts, so no degree", name);
    if (!survey->has_loss)
        command_say("%s: it lacks durations, grids, the clock or the number of multiprocessors, so "
                    "no lost time",
                    name);
    if (survey->aborted_launches > 0)
        command_say("%s: Nsight Compute could not profile %zu of %zu launches, which are left out",
                    name, survey->aborted_launches, survey->aborted_launches + survey->launches);
    if (survey->partial_launches > 0)
        command_say("%s: %zu of %zu launches lack counts that others have; either those are n/a, "
                    "or the file is cut or filtered",
                    name, survey->partial_launches, survey->launches);
    if (survey->may_be_cut)
        command_say("%s: it ends in a number with no line's end; if the file is cut, that number "
                    "has lost digits",
                    name);
    if (survey->impossible_launches > 0)
        command_say("%s: %zu of %zu launches have more conflicts than wavefronts, and count as not "
                    "measured; either a kernel varied between Nsight Compute's passes, or a "
                    "spreadsheet changed the numbers",
                    name, survey->impossible_launches, survey->launches);
}

bool import_from_ncu(struct destination *destination, const struct import_options *options,
                     bool *needs_command, struct failure *failure)
{
    struct ncu_listener listener = {show_checking, send_batch, destination};
    struct ncu_survey survey;
    if (!ncu_survey(destination->file, options->decimal_mark, &listener, &survey, failure))
        return false;
    *needs_command |= !survey.has_conflicts || !survey.has_degree || !survey.has_loss;
    if (!survey.has_conflicts)
        return FAIL(failure, "it has no counts of shared-memory bank conflicts");

    struct ncu_options filled = {options->run, options->gpu_model, options->time_ns};
    if (!filled.run.workload)
        filled.run.workload = *survey.process ? survey.process : "imported";
    if (filled.time_ns == NOT_MEASURED)
        filled.time_ns = survey.time_ns != NOT_MEASURED ? survey.time_ns
                                                        : text_file_modified_ns(destination->file);
    destination_clear_progress(destination);
    remark(destination->name, &survey, options->gpu_model);
    destination->launches_read = 0;
    listener.take_launch = show_importing;
    return ncu_make_batches(destination->file, &survey, &filled, &listener, failure);
}
