bankwatch_part(cli_client SOURCES api.c query.c PUBLIC cli_output cli_settings http_client)
