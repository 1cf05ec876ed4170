bankwatch_part(schema_figures
  SOURCES advice.c coverage.c figures.c pipe_use.c report_wording.c slowdown.c summary.c verdict.c
  PUBLIC schema_banks schema_kernels)
