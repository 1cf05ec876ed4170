/* Which processes make one run, and what its id and fields are. */
#include <string.h>

#include "scene.h"
#include "unit.h"

#define SLURM "SLURM_CLUSTER_NAME=east SLURM_JOB_USER=u1 SLURM_JOB_NAME=gpt "
#define JOB SLURM "SLURM_JOB_ID=4411 SLURM_JOB_START_TIME=1798192000 "
#define STEP JOB "SLURM_STEP_ID=0 "
#define PARTS                                                                                      \
    "SLURM_JOB_ID_HET_GROUP_0=4411 SLURM_JOB_ID_HET_GROUP_1=4412 SLURM_JOB_NAME_HET_GROUP_0=gpt "
#define PBS "PBS_JOBID=4411.head.example PBS_JOBNAME=gpt "
#define LSF "LSB_JOBID=4411 LSB_JOBNAME=gpt "
#define POD "KUBERNETES_SERVICE_HOST=cluster POD_NAMESPACE=vision "
#define TWO_NODES "WORLD_SIZE=16 LOCAL_WORLD_SIZE=8 GROUP_WORLD_SIZE=2 "
#define TORCHRUN "TORCHELASTIC_RUN_ID=none " TWO_NODES
#define ONE_NODE "TORCHELASTIC_RUN_ID=none WORLD_SIZE=8 LOCAL_WORLD_SIZE=8 MASTER_PORT=29500 "
#define OPEN_MPI "OMPI_COMM_WORLD_SIZE=16 OMPI_COMM_WORLD_LOCAL_SIZE=8 OMPI_COMM_WORLD_RANK="
#define HYDRA "PMI_SIZE=16 MPI_LOCALNRANKS=8 PMI_RANK="
#define PROXY "./solve < hydra_pmi_proxy --control-port "
#define SPAWNED "python -c from~multiprocessing.spawn~import~spawn_main --multiprocessing-fork"

#define WITH(variables) .environment = variables

struct pair {
    const char *name;
    struct scene first;
    struct scene second;
};

static const struct pair together[] = {
    {"tasks of a step",
     {WITH(STEP "SLURM_PROCID=0")},
     {WITH(STEP "SLURM_PROCID=9"), .host = "n2", .pid = 50, .day = 1}},
    {"components of a heterogeneous job, started a second apart",
     {WITH(PARTS STEP)},
     {WITH(PARTS "SLURM_JOB_START_TIME=1798192001 SLURM_JOB_NAME=other " STEP), .host = "n2"}},
    {"a component with its own id", {WITH(PARTS STEP)}, {WITH(PARTS "SLURM_JOB_ID=4412 " STEP)}},
    {"components as squeue writes them",
     {WITH("SLURM_JOB_ID=4411+0 " STEP)},
     {WITH("SLURM_JOB_ID=4411+1 " STEP)}},
    {"programs of one batch script", {WITH(JOB)}, {WITH(JOB), .pid = 50}},
    {"srun torchrun, of which one node restarted its workers",
     {WITH(STEP TORCHRUN "SLURM_STEP_NUM_NODES=2 TORCHELASTIC_RESTART_COUNT=1")},
     {WITH(STEP TORCHRUN "SLURM_STEP_NUM_NODES=2 TORCHELASTIC_RESTART_COUNT=0"), .host = "n2"}},
    {"one srun for each node of a torchrun",
     {WITH(JOB TORCHRUN "SLURM_STEP_ID=0 SLURM_STEP_NUM_NODES=1 MASTER_ADDR=localhost")},
     {WITH(JOB TORCHRUN "SLURM_STEP_ID=1 SLURM_STEP_NUM_NODES=1 MASTER_ADDR=n1"), .host = "n2"}},
    {"mpirun's local and remote ranks under Slurm",
     {WITH(JOB OPEN_MPI "0 PMIX_NAMESPACE=77")},
     {WITH(JOB OPEN_MPI "9 PMIX_NAMESPACE=77 SLURM_STEP_ID=3"), .host = "n2"}},
    {"mpirun over ssh in PBS",
     {WITH(PBS OPEN_MPI "0 PMIX_NAMESPACE=77 BANKWATCH_COMMIT=a")},
     {WITH(OPEN_MPI "9 PMIX_NAMESPACE=77"), .host = "n2"}},
    {"mpirun torchrun over ssh in LSF",
     {WITH(LSF TORCHRUN OPEN_MPI "0 PMIX_NAMESPACE=77")},
     {WITH(TORCHRUN OPEN_MPI "1 PMIX_NAMESPACE=77"), .host = "n2"}},
    {"Hydra's ranks",
     {WITH(HYDRA "0"), .ancestry = PROXY "n1:38079 --proxy-id 0"},
     {WITH(HYDRA "9"), .ancestry = PROXY "n1:38079 --proxy-id 1", .host = "n2", .day = 1}},
    {"PALS's ranks",
     {WITH(PBS "PALS_APID=a1 PALS_RANKID=0")},
     {WITH(PBS "PALS_APID=a1 PALS_RANKID=9"), .host = "n2"}},
    {"torchrun on two bare nodes",
     {WITH(TORCHRUN "MASTER_ADDR=n1 RANK=0")},
     {WITH(TORCHRUN "MASTER_ADDR=n1 RANK=9"), .host = "n2", .pid = 50, .boot = 1}},
    {"torchrun's workers, one behind a wrapper",
     {WITH(ONE_NODE), .ancestry = "python train.py < 7: torchrun --no-python wrapper.sh"},
     {WITH(ONE_NODE), .pid = 950,
      .ancestry = "python train.py < TORCHELASTIC_RUN_ID=none sh wrapper.sh < 7: torchrun x"}},
    {"torchrun and its worker",
     {.ancestry = "7: python /bin/torchrun --nproc-per-node gpu train.py"},
     {WITH(ONE_NODE), .ancestry = "python -u train.py < 7: python /bin/torchrun train.py"}},
    {"DeepSpeed's workers",
     {WITH("WORLD_SIZE=2 LOCAL_SIZE=2 LOCAL_RANK=0"), .ancestry = "1: python a.py < 7: deepspeed"},
     {WITH("WORLD_SIZE=2 LOCAL_SIZE=2 LOCAL_RANK=1"), .ancestry = "2: python a.py < 7: deepspeed"}},
    {"ranks started by a shell loop",
     {WITH("WORLD_SIZE=2 RANK=0 MASTER_ADDR=localhost")},
     {WITH("WORLD_SIZE=2 RANK=1 MASTER_ADDR=localhost"), .pid = 950}},
    {"a program and a spawned child that set its own rank",
     {.ancestry = "7: python train.py"},
     {WITH("WORLD_SIZE=2 RANK=1"), .ancestry = SPAWNED " < 7: HOME=/ python train.py"}},
    {"a program and the copies that it starts",
     {.ancestry = "7: python train.py"},
     {WITH("WORLD_SIZE=2 LOCAL_RANK=1"),
      .ancestry = "/bin/python3 /src/train.py < 7: HOME=/ python train.py"}},
    {"a server and its retitled workers",
     {.ancestry = "7: python /bin/vllm serve"},
     {.ancestry = "VLLM::Worker_TP1 < VLLM::EngineCore < 7: python /bin/vllm serve"}},
    {"pods of a PyTorchJob",
     {WITH(POD TORCHRUN "MASTER_ADDR=localhost"), .host = "gpt-master-0"},
     {WITH(POD TORCHRUN "MASTER_ADDR=gpt-master-0"), .host = "gpt-worker-3", .boot = 1}},
    {"pods of an indexed Job",
     {WITH(POD "JOB_COMPLETION_INDEX=0"), .host = "gpt-0"},
     {WITH(POD "JOB_COMPLETION_INDEX=1 POD_NAME=gpt-1-x7k2p"), .host = "gpt-1", .boot = 1}},
    {"differently named jobs of a JobSet",
     {WITH(POD TORCHRUN "JOB_COMPLETION_INDEX=0 MASTER_ADDR=gpt-a-0-0.gpt"), .host = "gpt-a-0-0"},
     {WITH(POD TORCHRUN "JOB_COMPLETION_INDEX=2 MASTER_ADDR=gpt-a-0-0.gpt"), .host = "gpt-b-1-2"}},
    {"pods of a StatefulSet",
     {WITH(POD TORCHRUN "MASTER_ADDR=10-0-0-7.vision.pod"), .host = "gpt-0"},
     {WITH(POD TORCHRUN "MASTER_ADDR=10-0-0-7.vision.pod"), .host = "gpt-1"}},
    {"pods of a plain Job",
     {WITH(POD TORCHRUN), .host = "gpt-x7k2p"},
     {WITH(POD TORCHRUN), .host = "gpt-b4zzq"}},
    {"pods on the host's network",
     {WITH(POD TORCHRUN "MASTER_ADDR=east-7"), .host = "east-7", .pod_on_host_network = true},
     {WITH(POD TORCHRUN "MASTER_ADDR=east-7"), .host = "west", .pod_on_host_network = true}},
};

static const struct pair apart[] = {
    {"steps", {WITH(STEP)}, {WITH(JOB "SLURM_STEP_ID=1")}},
    {"a step and its batch script", {WITH(STEP)}, {WITH(JOB)}},
    {"a requeue", {WITH(STEP)}, {WITH(STEP "SLURM_RESTART_COUNT=1")}},
    {"an id that came round again", {WITH(STEP)}, {WITH("SLURM_JOB_START_TIME=1898192000 " STEP)}},
    {"the same without a start time",
     {WITH("SLURM_JOB_ID=4411 SLURM_STEP_ID=0 BANKWATCH_COMMIT=a")},
     {WITH("SLURM_JOB_ID=4411 SLURM_STEP_ID=0 BANKWATCH_COMMIT=b")}},
    {"clusters", {WITH(STEP)}, {WITH(STEP "BANKWATCH_CLUSTER=west")}},
    {"a job and the heterogeneous job that submitted it",
     {WITH(PARTS STEP)},
     {WITH(PARTS "SLURM_JOB_ID=5000 " STEP)}},
    {"commits in one batch script",
     {WITH(JOB "BANKWATCH_COMMIT=a")},
     {WITH(JOB "BANKWATCH_COMMIT=b")}},
    {"programs in salloc's shell",
     {WITH(JOB "SLURM_STEP_ID=4294967290")},
     {WITH(JOB "SLURM_STEP_ID=4294967290"), .pid = 950}},
    {"programs under srun --pty",
     {WITH(STEP "SLURM_PTY_PORT=1 SLURM_STEP_NUM_TASKS=1")},
     {WITH(STEP "SLURM_PTY_PORT=1 SLURM_STEP_NUM_TASKS=1"), .pid = 950}},
    {"programs under qsub -I",
     {WITH(PBS "PBS_ENVIRONMENT=PBS_INTERACTIVE")},
     {WITH(PBS "PBS_ENVIRONMENT=PBS_INTERACTIVE"), .pid = 950}},
    {"programs under bsub -I",
     {WITH(LSF "LSB_INTERACTIVE=Y")},
     {WITH(LSF "LSB_INTERACTIVE=Y"), .pid = 950}},
    {"two mpiruns in a job",
     {WITH(JOB OPEN_MPI "0 PMIX_NAMESPACE=77")},
     {WITH(JOB OPEN_MPI "0 PMIX_NAMESPACE=78")}},
    {"Open MPI's short job number, come round again",
     {WITH(OPEN_MPI "0 PMIX_NAMESPACE=77 OMPI_MCA_orte_precondition_transports=a")},
     {WITH(OPEN_MPI "0 PMIX_NAMESPACE=77 OMPI_MCA_orte_precondition_transports=b")}},
    {"two Hydra launches",
     {WITH(PBS HYDRA "0"), .ancestry = PROXY "n1:38079"},
     {WITH(PBS HYDRA "0"), .ancestry = PROXY "n1:40112"}},
    {"torchrun called none, twice",
     {WITH(ONE_NODE), .ancestry = "python train.py < 7: torchrun train.py"},
     {WITH(ONE_NODE), .ancestry = "python train.py < 8: torchrun train.py"}},
    {"the same on two nodes, by commit",
     {WITH(TORCHRUN "BANKWATCH_COMMIT=a")},
     {WITH(TORCHRUN "BANKWATCH_COMMIT=b")}},
    {"by day", {WITH(TORCHRUN)}, {WITH(TORCHRUN), .day = 1}},
    {"by address", {WITH(TORCHRUN "MASTER_ADDR=n1")}, {WITH(TORCHRUN "MASTER_ADDR=n3")}},
    {"by port", {WITH(TORCHRUN "MASTER_PORT=40001")}, {WITH(TORCHRUN "MASTER_PORT=40002")}},
    {"by name",
     {WITH("TORCHELASTIC_RUN_ID=a " TWO_NODES)},
     {WITH("TORCHELASTIC_RUN_ID=b " TWO_NODES)}},
    {"a PyTorchJob made again",
     {WITH(POD TORCHRUN), .host = "gpt-worker-0"},
     {WITH(POD TORCHRUN), .host = "gpt-worker-0", .day = 1}},
    {"PyTorchJobs with generated names",
     {WITH(POD TORCHRUN), .host = "gpt-x7k2p-worker-0"},
     {WITH(POD TORCHRUN), .host = "gpt-b4zzq-worker-0"}},
    {"a restarted container",
     {WITH(POD), .host = "gpt-0"},
     {WITH(POD), .host = "gpt-0", .boot = 1}},
    {"two executions", {.pid = 900}, {.pid = 901}},
    {"a process id that came round again", {.start_ticks = 1}, {.start_ticks = 2}},
    {"hosts", {.host = "n1.east"}, {.host = "n1.west"}},
    {"programs that one script starts",
     {.ancestry = "8: python train.py < 7: python sweep.py"},
     {.ancestry = "9: python train.py < 7: python sweep.py"}},
    {"orphans", {.ancestry = "8: " SPAWNED " < 1: init"}, {.ancestry = "9: " SPAWNED " < 1: init"}},
};

static void check_pair(const struct pair *pair, bool one_run)
{
    struct identity *first = scene_identity(&pair->first), *second = scene_identity(&pair->second);
    const struct batch_run *one = identity_run(first), *other = identity_run(second);
    if ((strcmp(one->id, other->id) == 0) != one_run || strcmp(one->workload, other->workload) != 0)
        fail_msg("%s: %s of %s, and %s of %s", pair->name, one->id, one->workload, other->id,
                 other->workload);
    identity_destroy(first);
    identity_destroy(second);
}

static void ranks_share_run_and_workload(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(together); i++)
        check_pair(&together[i], true);
}

static void executions_share_only_the_workload(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(apart); i++)
        check_pair(&apart[i], false);
}

static void jobs_have_readable_ids(void **state)
{
    (void)state;
    static const struct {
        const char *environment, *id, *job, *user, *cluster;
    } cases[] = {
        {STEP "SLURM_ARRAY_JOB_ID=4411 SLURM_ARRAY_TASK_ID=7 BANKWATCH_COMMIT=a",
         "east-4411_7-1798192000-0-0", "4411_7", "u1", "east"},
        {JOB "SLURM_RESTART_COUNT=2 SLURM_STEP_ID=4294967291", "east-4411-1798192000-2", "4411",
         "u1", "east"},
        {PARTS "SLURM_JOB_ID=4412 " STEP, "east-4411-0-0", "4411+1", "u1", "east"},
        {"SLURM_JOBID=4411 SLURM_STEPID=2 " PBS POD, "slurm-4411-0-2", "4411", "ada", ""},
        {"PBS_JOBID=4411[7].head.example USER=u2", "head-4411_7", "4411[7].head.example", "u2",
         "head"},
        {LSF "LSB_JOBINDEX=0", "lsf-4411", "4411", "ada", ""},
        {LSF "LSB_JOBINDEX=7 LSB_JOBFILENAME=/u/.lsbatch/1798192000.4411.7",
         "lsf-4411_7-1798192000", "4411[7]", "ada", ""},
        {POD "POD_NAME=gpt-3-x7k2p JOB_COMPLETION_INDEX=3 BANKWATCH_CLUSTER=east",
         "east-vision-gpt-20261225", "gpt", "vision", "east"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct identity *identity = scene_identity(&(struct scene){WITH(cases[i].environment)});
        const struct batch_run *run = identity_run(identity);
        assert_string_equal(run->id, cases[i].id);
        assert_string_equal(run->job, cases[i].job);
        assert_string_equal(run->user, cases[i].user);
        assert_string_equal(run->cluster ? run->cluster : "", cases[i].cluster);
        identity_destroy(identity);
    }
}

static void the_innermost_launcher_gives_the_rank(void **state)
{
    (void)state;
    static const struct {
        const char *environment;
        int64_t rank;
    } cases[] = {
        {"", NOT_MEASURED},
        {"RANK=3", NOT_MEASURED},
        {TORCHRUN "RANK=-1", NOT_MEASURED},
        {STEP "SLURM_PROCID=5", 5},
        {STEP "SLURM_PROCID=1 " TORCHRUN "RANK=12", 12},
        {STEP "SLURM_PROCID=1 " OPEN_MPI "9", 9},
        {OPEN_MPI "1 " TORCHRUN "RANK=12", 12},
        {PBS HYDRA "4", 4},
        {POD "JOB_COMPLETION_INDEX=2", 2},
        {POD "JOB_COMPLETION_INDEX=2 WORLD_SIZE=8 RANK=6", 6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct identity *identity = scene_identity(&(struct scene){WITH(cases[i].environment)});
        assert_int_equal(identity_rank(identity), cases[i].rank);
        identity_destroy(identity);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_share_run_and_workload),
        cmocka_unit_test(executions_share_only_the_workload),
        cmocka_unit_test(jobs_have_readable_ids),
        cmocka_unit_test(the_innermost_launcher_gives_the_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
