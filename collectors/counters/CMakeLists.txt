bankwatch_part(counters
  SOURCES cubin_callers.c cubin_facts.c cubin_file.c cubins.c metrics.c pm_sampling.c ranges.c
          sass.c
  PUBLIC vendor schema_banks)
if(NOT NVCC OR NOT SANITIZER_INCLUDE_DIR)
  message(STATUS "No nvcc or no Sanitizer API headers: run --explain is not built")
  return()
endif()

set(patch ${CMAKE_CURRENT_BINARY_DIR}/address_patch.fatbin)
add_custom_command(OUTPUT ${patch}
  COMMAND ${NVCC} --fatbin --compile-as-tools-patch -arch=all -Wno-deprecated-gpu-targets
          -I${SANITIZER_INCLUDE_DIR} -o ${patch} ${CMAKE_CURRENT_SOURCE_DIR}/address_patch.cu
  DEPENDS address_patch.cu address_log.h VERBATIM)
bankwatch_part(addresses SOURCES addresses.c ${patch} PUBLIC counters)
set_source_files_properties(addresses.c PROPERTIES OBJECT_DEPENDS ${patch})
target_compile_definitions(addresses PRIVATE PATCH_IMAGE="${patch}")
target_include_directories(addresses SYSTEM PRIVATE ${SANITIZER_INCLUDE_DIR})
