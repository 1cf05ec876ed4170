unit_test(times)
unit_test(text)
unit_test(text_file)
unit_test(map)
