bankwatch_part(cli_settings SOURCES help.c settings.c PUBLIC common PRIVATE spool_writer)
