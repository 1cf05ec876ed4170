unit_test(ncu_number ncu)

add_executable(test_fuzz_ncu fuzz_ncu.c ../../fuzz/mutator.c)
target_include_directories(test_fuzz_ncu PRIVATE ../../fuzz)
target_link_libraries(test_fuzz_ncu PRIVATE test_support ncu schema_reader)
add_test(NAME fuzz_ncu COMMAND test_fuzz_ncu 3000)
set_tests_properties(fuzz_ncu PROPERTIES TIMEOUT 300)
