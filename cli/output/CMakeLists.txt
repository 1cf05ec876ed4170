bankwatch_part(cli_output
  SOURCES cells.c console.c json_values.c kernel_table.c problems.c table.c
  PUBLIC schema_figures PkgConfig::CJSON)
