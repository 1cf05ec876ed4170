/* Workload names, from command lines and from the names of jobs and pods. */
#include "scene.h"
#include "unit.h"

#define SLURM "SLURM_JOB_ID=4411 SLURM_JOB_NAME="
#define LSF "LSB_JOBID=4411 LSB_JOBNAME="
#define POD "KUBERNETES_SERVICE_HOST=cluster "
#define INDEXED POD "JOB_COMPLETION_INDEX=3 "

static void check_workload(struct scene scene, const char *workload)
{
    struct identity *identity = scene_identity(&scene);
    assert_string_equal(identity_run(identity)->workload, workload);
    identity_destroy(identity);
}

static void programs_are_named_without_their_arguments(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"./build/transpose --size 4096", "ada/transpose"},
        {"/opt/my~tools/solve", "ada/solve"},
        {"python3.12 /src/train.py --key secret", "ada/train.py"},
        {"python -u -X dev train.py", "ada/train.py"},
        {"python -Wignore -OO --check-hash-based-pycs never -- train.py", "ada/train.py"},
        {"python -m pkg secret", "ada/pkg"},
        {"python -umpkg.train", "ada/pkg.train"},
        {"python -m pkg.__main__", "ada/pkg"},
        {"python src/pkg/__main__.py", "ada/pkg"},
        {"python src/pkg/", "ada/pkg"},
        {"python3.13t -c secret() secret", "ada/python"},
        {"python - secret", "ada/python"},
        {"python -X", "ada/python"},
        {"python3", "ada/python"},
        {"pythonic secret", "ada/pythonic"},
        {"torchrun --nproc-per-node 8 train.py secret", "ada/train.py"},
        {"python /bin/torchrun --standalone --nnodes=1 -r 3 -t3 train.py", "ada/train.py"},
        {"python -m cProfile -o out train.py", "ada/train.py"},
        {"python -m torch.distributed.run --rdzv_id 7 -m pkg secret", "ada/pkg"},
        {"python -m torch.distributed.launch --use_env train.py", "ada/train.py"},
        {"torchrun --no-python python -u train.py", "ada/train.py"},
        {"torchrun --new-switch --nnodes 2 train.py", "ada/train.py"},
        {"torchrun --nnodes", "ada/torchrun"},
        {"python -B -c from~multiprocessing.spawn~import~spawn_main < python -m pkg", "ada/pkg"},
        {"python -c from~multiprocessing.forkserver~import~main < "
         "python -c from~multiprocessing.forkserver~import~main < python train.py",
         "ada/train.py"},
        {"python -m joblib.externals.loky.backend.popen_loky_posix < python a.py", "ada/a.py"},
        {"serve~--key~/run/secret", "ada/serve"},
        {"/bin/serve~--key~/run/secret", "ada/serve"},
        {"", "ada/unknown"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_workload((struct scene){.ancestry = cases[i][0]}, cases[i][1]);
}

static void job_names_lose_what_changes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {SLURM "resnet-50", "ada/resnet-50"},
        {SLURM "ctx-32768", "ada/ctx-32768"},
        {SLURM "ctx-1048576-32769", "ada/ctx-1048576"},
        {SLURM "llama-7b_context-4096", "ada/llama-7b_context-4096"},
        {SLURM "my~experiment SLURM_JOB_USER=u1 USER=u2", "u1/my experiment"},
        {SLURM "/home/ada/pretrain.sbatch LOGNAME=u3", "u3/pretrain.sbatch"},
        {SLURM "gpt-4411", "ada/gpt"},
        {SLURM "982211-gpt", "ada/gpt"},
        {SLURM "gpt_20261225_1015_large", "ada/gpt_large"},
        {SLURM "gpt-2026-12-25T10:15:00", "ada/gpt"},
        {SLURM "gpt-2026-12-25.sh", "ada/gpt.sh"},
        {SLURM "ci-9fceb02-gpt", "ada/ci-gpt"},
        {SLURM "gpt-123e4567-e89b-12d3-a456-426614174000", "ada/gpt"},
        {SLURM "bash", "ada/train.py"},
        {SLURM "wrap", "ada/train.py"},
        {SLURM "interactive", "ada/train.py"},
        {SLURM "run.sh", "ada/train.py"},
        {SLURM "/usr/bin/python3.12", "ada/train.py"},
        {SLURM "982211", "ada/train.py"},
        {SLURM, "ada/train.py"},
        {"PBS_JOBID=4411.head PBS_JOBNAME=STDIN", "ada/train.py"},
        {"PBS_JOBID=4411[7].head PBS_JOBNAME=gpt-7 PBS_ARRAYID=7", "ada/gpt"},
        {"PBS_JOBID=4411[7].head PBS_JOBNAME=gpt-7", "ada/gpt-7"},
        {LSF "gpt[7]", "ada/gpt"},
        {LSF "python~train.py~--key~secret", "ada/train.py"},
        {LSF "#!/bin/sh;#BSUB", "ada/train.py"},
        {SLURM "gpt BANKWATCH_WORKLOAD=nightly-20261225", "nightly-20261225"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_workload((struct scene){.environment = cases[i][0]}, cases[i][1]);
}

static void pods_are_named_after_their_controller(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {POD, "resnet-50-x7k2p", "vision/resnet-50"},
        {POD, "serve-7d9f8b6c5d-x7k2p", "vision/serve"},
        {POD, "nightly-29969867-x7k2p", "vision/nightly"},
        {POD, "notebook-0", "vision/notebook"},
        {POD, "model-train", "vision/model-train"},
        {POD, "gpt-x7k2p-worker-12", "vision/gpt"},
        {POD, "a-name-that-is-far-too-long-to-be-kept-whole-by-kubernetesx7k2p",
         "vision/a-name-that-is-far-too-long-to-be-kept-whole-by-kubernetes"},
        {INDEXED, "gpt-3", "vision/gpt"},
        {INDEXED, "gpt-node-0-3.gpt.vision.svc", "vision/gpt"},
        {INDEXED "POD_NAME=gpt-workers-1-3-x7k2p POD_NAMESPACE=speech", "n1", "speech/gpt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_workload((struct scene){.environment = cases[i][0],
                                      .host = cases[i][1],
                                      .pod_namespace = "vision"},
                       cases[i][2]);
    check_workload((struct scene){.environment = POD, .pod_on_host_network = true}, "ada/train.py");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_are_named_without_their_arguments),
        cmocka_unit_test(job_names_lose_what_changes),
        cmocka_unit_test(pods_are_named_after_their_controller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
