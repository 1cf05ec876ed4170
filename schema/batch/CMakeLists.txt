# The types and the writer need only libc, as they run inside jobs.
bankwatch_part(schema_batch SOURCES batch.c batch_writer.c columns.c explanation.c line_set.c
               PUBLIC common)
if(BANKWATCH_LIBRARY_ONLY)
  return()
endif()

pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson>=1.7.13)
bankwatch_part(schema_reader
  SOURCES batch_file.c batch_header.c batch_header_json.c batch_reader.c batch_user.c
          explanation_reader.c header_fields.c
  PUBLIC schema_batch
  PRIVATE PkgConfig::CJSON)
