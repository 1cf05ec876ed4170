bankwatch_part(spool_writer
  SOURCES spool_cap.c spool_names.c spool_output.c spool_tally.c spool_writer.c
  PUBLIC schema_batch)
