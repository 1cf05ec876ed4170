fuzz_test(batch schema_banks schema_reader schema_figures)
unit_test(batch_reader schema_reader)
unit_test(batch_user schema_reader)
unit_test(columns schema_batch)
target_compile_definitions(test_columns PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

# Rewrites the lines of the API's specification and of the manual that come from columns.def.
add_custom_target(describe_columns COMMAND test_columns --write)
