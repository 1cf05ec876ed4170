/* Pods of KubeRay, LeaderWorkerSet, JobSet and Volcano, with the names and variables that their
 * controllers and the pod patch give them. */
#include <stdio.h>
#include <string.h>

#include "scene.h"
#include "unit.h"

#define POD "KUBERNETES_SERVICE_HOST=cluster POD_NAMESPACE=vision "
#define TORCHRUN "TORCHELASTIC_RUN_ID=none WORLD_SIZE=16 LOCAL_WORLD_SIZE=8 "
#define RAY POD "RAY_CLUSTER_NAME="
#define LWS POD "LWS_LEADER_ADDRESS="
#define JOBSET POD "JOB_COMPLETION_INDEX=0 BANKWATCH_JOBSET_NAME=gpt "
#define VOLCANO POD "BANKWATCH_VOLCANO_JOB=gpt BANKWATCH_VOLCANO_GROUP="
#define HOSTS "VC_PS_HOSTS=gpt-ps-0.gpt VC_TRAINER_HOSTS=gpt-trainer-0.gpt "

static void jobs_have_readable_names(void **state)
{
    (void)state;
    static const struct {
        const char *environment, *pod, *workload, *id;
    } cases[] = {
        {RAY "train-x7k2p", "train-x7k2p-gpu-worker-b4zzq", "vision/train",
         "kubernetes-vision-train-x7k2p"},
        {RAY "train-raycluster-x7k2p", "train-raycluster-x7k2p-worker-gpu-b4zzq", "vision/train",
         "kubernetes-vision-train-raycluster-x7k2p"},
        {RAY "train-gpt2xl-x7k2p", "train-gpt2xl-x7k2p-head-b4zzq", "vision/train-gpt2xl",
         "kubernetes-vision-train-gpt2xl-x7k2p"},
        {LWS "vllm-1.vllm.vision LWS_GROUP_SIZE=2", "vllm-1-1", "vision/vllm",
         "kubernetes-vision-vllm-1-20261225"},
        {LWS "llama-3-0.llama-3-0.vision LWS_GROUP_SIZE=2", "llama-3-0", "vision/llama-3",
         "kubernetes-vision-llama-3-0-20261225"},
        {JOBSET "BANKWATCH_JOBSET_RESTARTS=2", "gpt-trainer-0-0", "vision/gpt",
         "kubernetes-vision-gpt-2-20261225"},
        {POD HOSTS, "gpt-trainer-0", "vision/gpt", "kubernetes-vision-gpt-20261225"},
        {VOLCANO "gpt " HOSTS, "gpt-ps-0", "vision/gpt", "kubernetes-vision-gpt-20261225"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct identity *identity = scene_identity(
            &(struct scene){.environment = cases[i].environment, .host = cases[i].pod});
        assert_string_equal(identity_run(identity)->workload, cases[i].workload);
        assert_string_equal(identity_run(identity)->id, cases[i].id);
        identity_destroy(identity);
    }
}

/* Two processes in different pods. */
static void pairs_are_one_run_or_two(void **state)
{
    (void)state;
    static const struct {
        const char *name, *first, *second;
        int days_later;
        bool one_run;
    } cases[] = {
        {"workers of a job in a lasting Ray cluster", RAY "lab RAY_JOB_ID=02000000",
         RAY "lab RAY_JOB_ID=02000000 WORLD_SIZE=4 MASTER_PORT=40001", 0, true},
        {"its jobs", RAY "lab RAY_JOB_ID=02000000", RAY "lab RAY_JOB_ID=03000000", 0, false},
        {"that cluster, made again", RAY "lab RAY_JOB_ID=02000000", RAY "lab RAY_JOB_ID=02000000",
         1, false},
        {"its workers that do not know their job", RAY "lab RAY_JOB_ID=ffffffff",
         RAY "lab RAY_JOB_ID=ffffffff", 0, false},
        {"its drivers", RAY "lab", RAY "lab", 0, false},
        {"a replica of one pod, restarted", LWS "vllm-0.vllm LWS_GROUP_SIZE=1",
         LWS "vllm-0.vllm LWS_GROUP_SIZE=1", 0, false},
        {"a replica, replaced another day", LWS "vllm-0.vllm", LWS "vllm-0.vllm", 1, false},
        {"a JobSet without a uid, made again", JOBSET, JOBSET, 1, false},
        {"commits in one JobSet", JOBSET "BANKWATCH_JOBSET_UID=a BANKWATCH_COMMIT=a",
         JOBSET "BANKWATCH_JOBSET_UID=a BANKWATCH_COMMIT=b", 0, false},
        {"independent Volcano tasks", VOLCANO "gpt-a VC_TASK_INDEX=0",
         VOLCANO "gpt-a VC_TASK_INDEX=1", 0, false},
        {"programs in a Volcano Job of one pod", VOLCANO "gpt-a VC_DEV_HOSTS=gpt-dev-0.gpt",
         VOLCANO "gpt-a VC_DEV_HOSTS=gpt-dev-0.gpt", 0, false},
        {"torchrun in Volcano without svc", VOLCANO "gpt-a " TORCHRUN, VOLCANO "gpt-a " TORCHRUN, 1,
         true},
        {"the same, submitted again", VOLCANO "gpt-a " TORCHRUN, VOLCANO "gpt-b " TORCHRUN, 0,
         false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct identity *first = scene_identity(&(struct scene){.environment = cases[i].first});
        struct identity *second = scene_identity(&(struct scene){
            .environment = cases[i].second, .host = "n2", .boot = 1, .day = cases[i].days_later});
        const struct batch_run *one = identity_run(first), *other = identity_run(second);
        assert_string_equal(one->workload, other->workload);
        if ((strcmp(one->id, other->id) == 0) != cases[i].one_run)
            fail_msg("%s: %s and %s", cases[i].name, one->id, other->id);
        identity_destroy(first);
        identity_destroy(second);
    }
}

enum kind {
    RAY_JOB,
    LEADER_WORKER_SET,
    JOB_SET,
    VOLCANO_JOB,
    KIND_COUNT
};

/* What all pods of a run have in common. Two runs differ in at least one member. */
struct run {
    enum kind kind;
    const char *namespace;
    const char *base; /* the name that the user wrote */
    int added;        /* what generateName or a script added to it; 0 for nothing */
    int submission;   /* or the revision of a LeaderWorkerSet */
    int attempt;      /* or its replica */
};

#define PICK(array, seed) (array)[random_below(seed, COUNT_OF(array))]

/* Different numbers below 27^5 give different endings. */
static void append_ending(struct buffer *text, uint64_t number)
{
    static const char characters[] = "bcdfghjklmnpqrstvwxz2456789";
    number *= 7654321;
    buffer_append_text(text, "-");
    for (int i = 0; i < 5; i++, number /= 27)
        buffer_append(text, &characters[number % 27], 1);
}

static void append_pod(struct buffer *text, const struct run *run, const char *name, uint64_t *seed)
{
    static const char *const groups[] = {"gpu", "worker", "prefill-0", "a100-80", "default0"};
    static const char *const ray_jobs[] = {"", "02000000", "ffffffff"};
    const char *group = PICK(groups, seed);
    int index = (int)random_below(seed, 120);
    struct buffer cluster = {0};
    switch (run->kind) {
    case RAY_JOB: /* each attempt has a cluster of its own */
        buffer_format(&cluster, "%s%s", name, run->submission % 2 ? "-raycluster" : "");
        append_ending(&cluster, (uint64_t)run->submission * 10 + (uint64_t)run->attempt);
        buffer_format(text, "RAY_CLUSTER_NAME=%s RAY_JOB_ID=%s POD_NAME=%s-%s-worker",
                      buffer_text(&cluster), PICK(ray_jobs, seed), buffer_text(&cluster), group);
        append_ending(text, random_below(seed, 1000));
        buffer_free(&cluster);
        break;
    case LEADER_WORKER_SET:
        buffer_format(text,
                      "LWS_LEADER_ADDRESS=%s-%d.%s.%s LWS_GROUP_SIZE=120 LWS_WORKER_INDEX=%d "
                      "BANKWATCH_LWS_NAME=%s BANKWATCH_LWS_REVISION=5c%d POD_NAME=%s-%d",
                      name, run->attempt, name, run->namespace, index, name, run->submission, name,
                      run->attempt);
        if (index > 0)
            buffer_format(text, "-%d", index);
        break;
    case JOB_SET:
        buffer_format(text,
                      "BANKWATCH_JOBSET_NAME=%s BANKWATCH_JOBSET_UID=js%d JOB_COMPLETION_INDEX=%d "
                      "BANKWATCH_JOBSET_RESTARTS=%d POD_NAME=%s-%s-%d-%d",
                      name, run->submission, index, run->attempt, name, group, index / 2, index);
        append_ending(text, random_below(seed, 1000));
        break;
    default:
        buffer_format(text,
                      "BANKWATCH_VOLCANO_JOB=%s BANKWATCH_VOLCANO_GROUP=%s-vc%d "
                      "BANKWATCH_VOLCANO_RESTARTS=%d VC_W_HOSTS=%s-w-0.%s,%s-w-1.%s "
                      "POD_NAME=%s-%s-%d",
                      name, name, run->submission, run->attempt, name, name, name, name, name,
                      group, index);
    }
}

/* A process in any pod of the run, started in any way. */
static struct identity *random_rank(const struct run *run, uint64_t *seed)
{
    static const char *const launchers[] = {"", TORCHRUN "MASTER_ADDR=localhost MASTER_PORT=29500",
                                            TORCHRUN "MASTER_ADDR=other-worker-0 MASTER_PORT=40001",
                                            "WORLD_SIZE=4 RANK=2",
                                            "BANKWATCH_VOLCANO_GROUP=podgroup-7"};
    static const char *const commands[] = {"python train.py", "ray::RayTrainWorker < raylet",
                                           "VLLM::Worker_TP1 < python /bin/vllm serve"};
    struct buffer name = {0}, environment = {0};
    buffer_append_text(&name, run->base);
    if (run->added % 2)
        append_ending(&name, (uint64_t)run->added);
    else if (run->added)
        buffer_format(&name, "-%d", 20261200 + run->added);
    buffer_format(&environment, "KUBERNETES_SERVICE_HOST=cluster POD_NAMESPACE=%s ",
                  run->namespace);
    append_pod(&environment, run, buffer_text(&name), seed);
    buffer_format(&environment, " %s", PICK(launchers, seed));
    struct identity *identity = scene_identity(&(struct scene){
        .environment = buffer_text(&environment),
        .ancestry = PICK(commands, seed),
        .pid = 100 + (int)random_below(seed, 1000),
        .boot = (int)random_below(seed, 1000),
        /* Only a LeaderWorkerSet's pods have nothing better than the day to agree on. */
        .day = run->kind == LEADER_WORKER_SET ? 0 : (int)random_below(seed, 3),
        .pod_on_host_network = random_below(seed, 2),
    });
    buffer_free(&name);
    buffer_free(&environment);
    return identity;
}

static struct run random_run(enum kind kind, uint64_t *seed)
{
    static const char *const namespaces[] = {"vision", "speech"};
    static const char *const bases[] = {"train",      "train-1",     "train-1-1", "resnet-50",
                                        "gpt-worker", "llama-3-70b", "sft-gpt2xl"};
    struct run run = {.kind = kind};
    run.namespace = PICK(namespaces, seed);
    run.base = PICK(bases, seed);
    run.added = (int)random_below(seed, 4);
    run.submission = (int)random_below(seed, 3);
    run.attempt = (int)random_below(seed, 3);
    return run;
}

/* The second run is the first with a few members drawn again, so that near misses are common. */
static void ranks_share_a_run_and_submissions_a_workload(void **state)
{
    (void)state;
    uint64_t seed = 17;
    for (int round = 0; round < 4000; round++) {
        struct run one = random_run(round % KIND_COUNT, &seed);
        struct run other = one, drawn = random_run(one.kind, &seed);
        other.namespace = random_below(&seed, 4) ? one.namespace : drawn.namespace;
        other.base = random_below(&seed, 4) ? one.base : drawn.base;
        other.added = random_below(&seed, 4) ? one.added : drawn.added;
        other.submission = random_below(&seed, 4) ? one.submission : drawn.submission;
        other.attempt = random_below(&seed, 4) ? one.attempt : drawn.attempt;
        bool is_same = one.namespace == other.namespace && one.base == other.base &&
                       one.added == other.added && one.submission == other.submission &&
                       one.attempt == other.attempt;

        struct identity *first = random_rank(&one, &seed), *second = random_rank(&other, &seed);
        char workload[64];
        snprintf(workload, sizeof workload, "%s/%s", other.namespace, other.base);
        assert_string_equal(identity_run(second)->workload, workload);
        if ((strcmp(identity_run(first)->id, identity_run(second)->id) == 0) != is_same)
            fail_msg("round %d: %s and %s", round, identity_run(first)->id,
                     identity_run(second)->id);
        identity_destroy(first);
        identity_destroy(second);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_have_readable_names),
        cmocka_unit_test(pairs_are_one_run_or_two),
        cmocka_unit_test(ranks_share_a_run_and_submissions_a_workload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
