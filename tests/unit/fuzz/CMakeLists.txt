# Each fuzz_NAME.c is a short seeded test. Built by clang with BANKWATCH_LIBFUZZER, it is also a
# libFuzzer program, libfuzz_NAME.
option(BANKWATCH_LIBFUZZER "Also build the fuzz targets for libFuzzer (needs clang)" OFF)

function(fuzz_test name)
  add_executable(test_fuzz_${name} fuzz_${name}.c mutator.c)
  target_link_libraries(test_fuzz_${name} PRIVATE test_support ${ARGN})
  add_test(NAME fuzz_${name} COMMAND test_fuzz_${name})
  set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
  if(BANKWATCH_LIBFUZZER)
    add_executable(libfuzz_${name} fuzz_${name}.c libfuzzer.c)
    target_link_libraries(libfuzz_${name} PRIVATE ${ARGN} -fsanitize=fuzzer)
  endif()
endfunction()

fuzz_test(batch schema_reader schema_figures)
fuzz_test(query web)
