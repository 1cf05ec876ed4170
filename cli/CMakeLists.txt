pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

# What the commands share, as a library so that unit tests can link it.
bankwatch_part(cli
  SOURCES api.c cells.c command.c kernel_table.c problems.c query.c settings.c table.c
          check/compare.c check/markdown.c check/outcome.c check/saved_run.c
          run/child.c run/courier.c run/diagnosis.c run/gate.c run/injection.c run/intake.c run/report.c
          run/revision.c run/witness.c
  PUBLIC daemon_detect http_client schema_figures spool_shipper PkgConfig::CJSON Threads::Threads
  PRIVATE identity schema_reader spool_writer)

add_executable(bankwatch main.c accept.c alerts.c backup.c check.c delete.c help.c history.c
                         regressions.c rules.c run.c sample.c serve.c ship.c top.c)
target_link_libraries(bankwatch PRIVATE cli sampler web)

include(doctor/doctor.cmake)
include(import/import.cmake)
