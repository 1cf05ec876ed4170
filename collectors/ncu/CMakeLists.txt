# libcsv has no pkg-config file.
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

bankwatch_part(ncu
  SOURCES ncu_batches.c ncu_cells.c ncu_fields.c ncu_header.c ncu_launches.c ncu_number.c
          ncu_table.c
  PUBLIC schema_batch
  PRIVATE ${CSV_LIBRARY})
target_include_directories(ncu SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
