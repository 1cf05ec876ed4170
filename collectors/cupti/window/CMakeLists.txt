bankwatch_part(window
  SOURCES alignment.c attribution.c chase.c interval.c joining.c protocol.c recording.c rota.c
          schedule.c split.c trace.c trace_batch.c window.c
  PUBLIC schema_batch)
