bankwatch_part(launches SOURCES trace_buffers.c tracer.c tracing.c PUBLIC vendor)
