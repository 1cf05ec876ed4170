unit_test(report cli_commands)
