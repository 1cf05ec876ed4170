if(NOT TARGET counters)
  return()
endif()
unit_test(chips counters)
target_compile_definitions(test_chips PRIVATE CUPTI_LIBRARY="${CUPTI_LIBRARY}")
set_target_properties(test_chips PROPERTIES ENABLE_EXPORTS ON)

if(NOT NVCC)
  return()
endif()
unit_test(cubins counters)
target_compile_definitions(test_cubins PRIVATE CUBINS="${CMAKE_CURRENT_BINARY_DIR}")
set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu)
foreach(build "75;-lineinfo" "80;-lineinfo" "90;-lineinfo" "89;-G" "120;-lineinfo")
  list(GET build 0 architecture)
  list(GET build 1 flag)
  set(cubin ${CMAKE_CURRENT_BINARY_DIR}/${architecture}.cubin)
  # An older nvcc does not know the newest architecture.
  add_custom_command(OUTPUT ${cubin}
    COMMAND ${NVCC} -cubin -arch=sm_${architecture} ${flag} -o ${cubin} ${source} || touch ${cubin}
    DEPENDS ${source})
  target_sources(test_cubins PRIVATE ${cubin})
endforeach()
