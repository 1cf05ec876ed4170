unit_test(bank_model schema_banks)
unit_test(layout_search schema_banks)
