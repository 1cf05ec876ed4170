unit_test(doctor_access cli_commands)

# The stand-in driver of tests/double, with the calls that the doctor's probe adds.
if(TARGET double_driver)
  add_library(doctor_driver SHARED launching.c ${PROJECT_SOURCE_DIR}/tests/double/driver.c)
  set_target_properties(doctor_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set_source_files_properties(${PROJECT_SOURCE_DIR}/tests/double/driver.c PROPERTIES
    COMPILE_DEFINITIONS cuDeviceGetAttribute=double_get_attribute)
  target_include_directories(doctor_driver PRIVATE ${PROJECT_SOURCE_DIR}/tests/double)
  target_include_directories(doctor_driver SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(doctor_driver PRIVATE common Threads::Threads ${CMAKE_DL_LIBS})
endif()
