bankwatch_part(identity
  SOURCES field.c identity.c job.c job_name.c labels.c launch.c program.c run_id.c starters.c
          surroundings.c
  PUBLIC schema_batch)
