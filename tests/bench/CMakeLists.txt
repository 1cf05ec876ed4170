# Benchmarks are built with the tests and run by hand. docs/regressions.md has the commands.
add_library(bench_windows STATIC noise.c windows.c)
target_include_directories(bench_windows PUBLIC .)
target_link_libraries(bench_windows PUBLIC daemon schema_reader)
target_compile_definitions(bench_windows PUBLIC TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")

foreach(name simulate judging)
  add_executable(bench_${name} ${name}.c)
  target_link_libraries(bench_${name} PRIVATE bench_windows)
endforeach()

add_subdirectory(capacity)
add_subdirectory(histories)
