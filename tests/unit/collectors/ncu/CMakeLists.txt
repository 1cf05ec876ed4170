unit_test(ncu_number ncu)
fuzz_test(ncu ncu schema_reader ROUNDS 3000)
