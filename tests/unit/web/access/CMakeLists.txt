unit_test(access web_access)
