pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE support)
target_link_libraries(test_support INTERFACE common PkgConfig::CMOCKA)
target_compile_definitions(test_support INTERFACE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

# unit_test(NAME target...) builds test_NAME.c of the calling folder against those targets.
# SUBFOLDER/NAME takes it from there.
function(unit_test path)
  get_filename_component(name ${path} NAME)
  get_filename_component(folder ./${path} DIRECTORY)
  add_executable(test_${name} ${folder}/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endfunction()

# fuzz_test(NAME target...) builds fuzz_NAME.c as a short seeded test. Built by clang with
# BANKWATCH_LIBFUZZER, it is also a libFuzzer program, libfuzz_NAME.
option(BANKWATCH_LIBFUZZER "Also build the fuzz targets for libFuzzer (needs clang)" OFF)
set(fuzz_support ${CMAKE_CURRENT_SOURCE_DIR}/support/fuzz)
function(fuzz_test name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzz "" ROUNDS "")
  include_directories(${fuzz_support})
  add_executable(test_fuzz_${name} fuzz_${name}.c ${fuzz_support}/mutator.c)
  target_link_libraries(test_fuzz_${name} PRIVATE test_support ${fuzz_UNPARSED_ARGUMENTS})
  add_test(NAME fuzz_${name} COMMAND test_fuzz_${name} ${fuzz_ROUNDS})
  set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
  if(BANKWATCH_LIBFUZZER)
    add_executable(libfuzz_${name} fuzz_${name}.c ${fuzz_support}/libfuzzer.c)
    target_link_libraries(libfuzz_${name} PRIVATE ${fuzz_UNPARSED_ARGUMENTS} -fsanitize=fuzzer)
  endif()
endfunction()

add_library(wrong_clock SHARED support/wrong_clock.c)
target_compile_options(wrong_clock PRIVATE -fno-sanitize=all)
target_link_options(wrong_clock PRIVATE -fno-sanitize=all)

add_subdirectory(double)
add_subdirectory(gpu)
add_subdirectory(bench)
add_subdirectory(bench/gpu)

# The folders of unit/ mirror those of the source.
file(GLOB_RECURSE unit_folders CONFIGURE_DEPENDS unit/*/CMakeLists.txt)
foreach(list_file ${unit_folders})
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# Whole-program tests: each file drives the built binary as a user would.
# Those that start a daemon run again on PostgreSQL, unless they choose their database themselves,
# or take long to test something else.
set(only_once "postgresql|failover|upgrade|restore|releases|durability|slurm|kubernetes|layout|library|exact|sampler|visits|page($|_[^t]|_text)")
file(GLOB system_tests CONFIGURE_DEPENDS system/test_*.py)
foreach(script ${system_tests})
  get_filename_component(module ${script} NAME_WE)
  string(REPLACE "test_" "system_" name ${module})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/system)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
                       ENVIRONMENT BANKWATCH_TEST_BUILD=${PROJECT_BINARY_DIR})
  file(STRINGS ${script} daemon_lines REGEX "[Dd]aemon[.(T]|GuardedTestCase|TeamsTestCase|RunsTestCase")
  if(daemon_lines AND NOT name MATCHES ${only_once})
    string(REPLACE "test_" "postgresql_" name ${module})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${module}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/system)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
                         "BANKWATCH_TEST_BUILD=${PROJECT_BINARY_DIR};BANKWATCH_TEST_POSTGRESQL=1")
  endif()
endforeach()
