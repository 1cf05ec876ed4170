bankwatch_part(identity
  SOURCES environment.c field.c identity.c job_name.c kubernetes.c labels.c launch.c launchers.c
          pod_name.c process_info.c program.c run_id.c schedulers.c
  PUBLIC schema_batch)
