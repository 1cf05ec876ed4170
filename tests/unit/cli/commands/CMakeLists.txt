unit_test(git cli_commands)
