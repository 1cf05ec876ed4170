if(TARGET process)
  add_library(empty_library MODULE empty_library.c)
  unit_test(library_versions process)
  add_dependencies(test_library_versions empty_library)
  target_compile_definitions(test_library_versions
    PRIVATE EMPTY_LIBRARY="$<TARGET_FILE:empty_library>")
  unit_test(zero_pages process)
endif()
