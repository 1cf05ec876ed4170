bankwatch_part(launches
  SOURCES call_gate.c driver_hooks.c local_memory.c other_profilers.c standstill.c
          trace_buffers.c tracer.c tracing.c visits.c
  PUBLIC vendor)
