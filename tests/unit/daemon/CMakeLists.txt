pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

add_library(daemon_scene STATIC scene.c steps.c)
target_include_directories(daemon_scene PUBLIC .)
target_link_libraries(daemon_scene PUBLIC test_support web_api schema_reader PkgConfig::SQLITE
                      PkgConfig::LIBPQ)

unit_test(faults daemon_scene PkgConfig::CJSON)
target_link_options(test_faults PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup)
unit_test(growth daemon_scene)
unit_test(db/file_system daemon_db)
unit_test(db/store daemon_scene)
unit_test(ingest/folding daemon_scene)
unit_test(ingest/kernel_lines daemon_ingest)
unit_test(ingest/packing daemon_ingest schema_reader)
unit_test(query/view daemon_scene)
unit_test(regressions/judging daemon_scene)
unit_test(retention/retention daemon_scene)
