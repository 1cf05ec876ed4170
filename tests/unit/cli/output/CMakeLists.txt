unit_test(table cli_output)
