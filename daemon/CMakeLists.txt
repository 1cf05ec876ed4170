pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.25)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq>=14)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# Each folder uses only those before it.
bankwatch_folder(daemon_db db PUBLIC schema_detect Threads::Threads
                 PRIVATE PkgConfig::SQLITE PkgConfig::LIBPQ PkgConfig::ZSTD)
bankwatch_folder(daemon_teams teams PUBLIC common Threads::Threads PRIVATE PkgConfig::CJSON)
bankwatch_folder(daemon_ingest ingest PUBLIC daemon_db daemon_teams)
bankwatch_folder(daemon_query query PUBLIC daemon_ingest PRIVATE schema_reader)
bankwatch_folder(daemon_stragglers stragglers PUBLIC daemon_query)
bankwatch_folder(daemon_regressions regressions PUBLIC daemon_query)
bankwatch_folder(daemon_alerts alerts PUBLIC daemon_regressions PRIVATE http_client)
bankwatch_folder(daemon_retention retention PUBLIC daemon_regressions)
bankwatch_part(daemon SOURCES daemon.c PUBLIC daemon_alerts daemon_retention daemon_stragglers)

file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schema/migrations/*.sql)
bankwatch_embed(daemon_db ${migrations})
