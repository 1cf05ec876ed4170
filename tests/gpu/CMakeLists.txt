if(NVCC)
  cuda_program(strided strided.cu)
  cuda_program(hazards hazards.cu)
  cuda_program(launch_loop launch_loop.cu)
  cuda_program(other_accesses other_accesses.cu)
  cuda_program(thousand thousand.cu)
  add_library(cupti_alone MODULE EXCLUDE_FROM_ALL cupti_alone.c)
  target_link_libraries(cupti_alone ${CMAKE_DL_LIBS})
  set_target_properties(cupti_alone PROPERTIES C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(cuda_programs cupti_alone)
  cuda_program(attach_cost attach_cost.cu ${CMAKE_CURRENT_SOURCE_DIR}/cupti_alone.c -ldl)
  add_custom_command(OUTPUT attach_cost APPEND DEPENDS cupti_alone.c cupti_alone.h)
endif()

if(NVCC AND TARGET library)
  add_custom_target(gpu_tests DEPENDS bankwatch library cuda_programs)
else()
  add_custom_target(gpu_tests
    COMMAND echo "the GPU tests need nvcc and CUPTI of CUDA 12.6 Update 2 or later: set CUDA_HOME"
            1>&2
    COMMAND false)
endif()
