unit_test(http_text http_client)
