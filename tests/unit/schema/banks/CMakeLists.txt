find_package(ZLIB REQUIRED)
unit_test(bank_model schema_banks ZLIB::ZLIB)
unit_test(layout_search schema_banks)
