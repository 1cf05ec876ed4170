# Built with the tests and run by run.sh. docs/capacity.md has the figures.
add_executable(load_generator generator.c play.c sender.c)
target_link_libraries(load_generator PRIVATE bench_windows)
target_include_directories(load_generator PRIVATE ..)
