bankwatch_part(cli_output
  SOURCES cells.c console.c json_values.c kernel_table.c problems.c progress.c table.c
  PUBLIC schema_figures PkgConfig::CJSON)
