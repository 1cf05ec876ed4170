bankwatch_part(schema_figures
  SOURCES advice.c coverage.c figures.c report_wording.c slowdown.c summary.c units.c verdict.c
  PUBLIC schema_banks schema_kernels)
