pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
bankwatch_part(spool_shipper
  SOURCES backoff.c delivery.c heartbeat.c spool_files.c spool_kept.c spool_owners.c spool_outgoing.c
          spool_shipper.c spool_sweep.c
  PUBLIC http_client spool_writer
  PRIVATE schema_reader PkgConfig::CJSON)
