unit_test(packing daemon schema_reader)
