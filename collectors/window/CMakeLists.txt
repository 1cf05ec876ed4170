bankwatch_part(window
  SOURCES alignment.c attribution.c flush_limit.c interval.c joining.c protocol.c recording.c counter_rotation.c
          schedule.c split.c trace.c trace_batch.c window.c
  PUBLIC schema_batch)
