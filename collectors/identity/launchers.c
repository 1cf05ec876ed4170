#include "launchers.h"

#include "buffer.h"

const struct launcher launchers[] = {
    {
        /* Its restart count is of no use, since each node keeps its own. */
        .name = "torchrun",
        .detected_by = "TORCHELASTIC_RUN_ID",
        .rank = "RANK",
        .size = "WORLD_SIZE",
        .local_size = "LOCAL_WORLD_SIZE",
        .nodes = "GROUP_WORLD_SIZE",
        .id = "TORCHELASTIC_RUN_ID",
        .port = "MASTER_PORT",
        .address = "MASTER_ADDR",
    },
    {
        .name = "openmpi",
        .detected_by = "OMPI_COMM_WORLD_RANK",
        .rank = "OMPI_COMM_WORLD_RANK",
        .size = "OMPI_COMM_WORLD_SIZE",
        .local_size = "OMPI_COMM_WORLD_LOCAL_SIZE",
        .id = "PMIX_NAMESPACE OMPI_MCA_orte_precondition_transports",
        .id_is_generated = true,
        .starts_own_daemons = true,
    },
    {
        .name = "pals",
        .detected_by = "PALS_RANKID",
        .rank = "PALS_RANKID",
        .size = "PMI_SIZE",
        .local_size = "PALS_LOCAL_SIZE",
        .id = "PALS_APID",
        .id_is_generated = true,
    },
    {
        .name = "mpi",
        .detected_by = "PMI_RANK",
        .rank = "PMI_RANK",
        .size = "PMI_SIZE",
        .local_size = "MPI_LOCALNRANKS",
        .id_option = "--control-port",
        .id_is_generated = true,
    },
    {
        /* Whatever else sets PyTorch's variables: DeepSpeed, Lightning, PyTorchJob, shell loops. */
        .name = "torch",
        .detected_by = "WORLD_SIZE",
        .rank = "RANK",
        .size = "WORLD_SIZE",
        .local_size = "LOCAL_WORLD_SIZE LOCAL_SIZE",
        .port = "MASTER_PORT",
        .address = "MASTER_ADDR",
        .set_by_programs_too = true,
    },
};

const size_t launcher_count = COUNT_OF(launchers);
