bankwatch_part(spool_writer
  SOURCES spool_cap.c spool_names.c spool_output.c spool_tally.c spool_writer.c
  PUBLIC schema_batch)
if(BANKWATCH_LIBRARY_ONLY)
  return()
endif()

pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
bankwatch_part(spool_shipper
  SOURCES backoff.c delivery.c heartbeat.c spool_files.c spool_owners.c spool_parcel.c
          spool_shipper.c spool_sweep.c
  PUBLIC http_client spool_writer
  PRIVATE schema_reader PkgConfig::CJSON)
