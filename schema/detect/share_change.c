#include "share_change.h"

#include <math.h>
#include <string.h>

#include "kernel_change.h"

/* Of the kernels on one GPU model, by method and then in all. */
struct losses {
    double lost_ns[METHOD_COUNT + 1], basis_ns[METHOD_COUNT + 1];
};

static struct losses losses_of(const struct profile *profile, const char *gpu_model,
                               const bool *is_taken)
{
    struct losses losses = {0};
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = &profile->kernels[i];
        if ((is_taken && !is_taken[i]) || strcmp(kernel->gpu_model, gpu_model) != 0)
            continue;
        for (size_t j = 0; j < kernel->shapes.count; j++) {
            const struct evidence *shape = &kernel->shapes.items[j];
            const int places[] = {FAMILY_METHOD(shape->family), METHOD_COUNT};
            for (size_t k = 0; k < COUNT_OF(places); k++) {
                losses.lost_ns[places[k]] += shape->sums[EVIDENCE_LOST_NS];
                losses.basis_ns[places[k]] += shape->sums[EVIDENCE_LOST_BASIS_NS];
            }
        }
    }
    return losses;
}

/* By default `run` begins by one method and goes on by another. So a base's share is that of the
 * part measured as the head was or of the whole, whichever is higher: either may be the like one.
 */
static double normal_share(const struct compared_runs *runs, const char *gpu_model, int method)
{
    double shares[SHARE_MEMORY];
    size_t count = 0;
    for (size_t i = runs->base_count; i-- > 0 && count < SHARE_MEMORY;) {
        struct losses base = losses_of(&runs->bases[i], gpu_model, NULL);
        if (base.basis_ns[method] > 0)
            shares[count++] = fmax(base.lost_ns[method] / base.basis_ns[method],
                                   base.lost_ns[METHOD_COUNT] / base.basis_ns[METHOD_COUNT]);
    }
    return count > 0 ? median_of(shares, count) : NAN;
}

/* On the GPU model of the head's costliest kernel. */
void share_change_judge(const struct compared_runs *runs, const bool *is_new,
                        struct comparison *comparison)
{
    const struct profile *head = &runs->head;
    const char *gpu_model = "";
    double most_ns = -1;
    for (size_t i = 0; i < head->kernel_count; i++) {
        double lost_ns = profile_total(&head->kernels[i]).sums[EVIDENCE_LOST_NS];
        gpu_model = lost_ns > most_ns ? head->kernels[i].gpu_model : gpu_model;
        most_ns = fmax(most_ns, lost_ns);
    }
    struct losses all = losses_of(head, gpu_model, NULL), new = losses_of(head, gpu_model, is_new);
    int method = 0;
    for (int each = 1; each < METHOD_COUNT; each++)
        method = all.basis_ns[each] > all.basis_ns[method] ? each : method;
    double basis_ns = all.basis_ns[METHOD_COUNT];
    struct change *share = &comparison->share;
    *share = (struct change){.before = basis_ns > 0 ? normal_share(runs, gpu_model, method) : NAN,
                             all.lost_ns[METHOD_COUNT] / basis_ns};
    double rise = fmin(share->after - share->before, new.lost_ns[METHOD_COUNT] / basis_ns);
    bool has_risen = rise >= check_threshold(&head->thresholds, KIND_WORKLOAD) && !head->is_muted;
    comparison->share_result = isnan(share->before) || runs->lack != LACKS_NOTHING ? CHECK_UNKNOWN
                               : has_risen                                         ? CHECK_FAILED
                                                                                   : CHECK_PASSED;
}
