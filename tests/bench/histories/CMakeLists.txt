find_package(ZLIB REQUIRED)
add_executable(bench_histories histories.c recording.c replay.c)
target_link_libraries(bench_histories PRIVATE bench_windows ZLIB::ZLIB)
target_compile_definitions(bench_histories PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
