pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson>=1.7.13)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.24)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# The migrations become the strings of an array, in the order of their numbers.
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schema/migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migrations})
set(version 0)
set(strings "")
foreach(migration ${migrations})
  math(EXPR version "${version} + 1")
  if(NOT migration MATCHES "/0*${version}_[^/]*$")
    message(FATAL_ERROR "${migration} should have the number ${version}")
  endif()
  file(READ ${migration} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND strings "\"${bytes}\",\n")
endforeach()
file(CONFIGURE OUTPUT generated/migrations.inc CONTENT "${strings}")

# Only sql/ knows SQLite, and its headers are hidden from the targets that link this one.
bankwatch_part(daemon
  SOURCES breakdown.c file_system.c judge.c launch_packing.c packing.c regression_json.c
          work_gate.c worker.c
          alerts/alertmanager.c alerts/notifier.c alerts/receiver.c alerts/slack.c alerts/webhook.c
          alerts/wording.c
          sql/arrivals.c sql/backlog.c sql/backup.c sql/batch_ids.c sql/catalog.c sql/catalog_rows.c
          sql/connections.c sql/database.c sql/detection.c sql/findings.c sql/fleet.c
          sql/functions.c sql/held_evidence.c sql/ingest.c sql/intervals.c sql/launch_log.c
          sql/listing.c sql/migrate.c sql/observations.c sql/outbox.c sql/query_comparison.c
          sql/query_fleet.c sql/query_history.c sql/query_kernels.c sql/query_launches.c
          sql/query_runs.c sql/query_totals.c sql/ranking.c sql/regressions.c sql/removal.c
          sql/rollups_read.c sql/rollups_write.c sql/rules.c sql/selection.c sql/series.c
          sql/upkeep.c sql/verdicts.c
  PUBLIC schema_detect Threads::Threads
  PRIVATE http_client schema_reader PkgConfig::CJSON PkgConfig::SQLITE PkgConfig::ZSTD)
target_include_directories(daemon PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
