add_subdirectory(writer)
if(NOT BANKWATCH_LIBRARY_ONLY)
  add_subdirectory(shipper)
endif()
