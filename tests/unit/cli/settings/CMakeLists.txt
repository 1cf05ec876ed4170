unit_test(settings cli_settings)
