if(NVCC)
  cuda_program(strided strided.cu)
  cuda_program(hazards hazards.cu)
  cuda_program(other_accesses other_accesses.cu)
  cuda_program(thousand thousand.cu)
  cuda_program(tuner tuner.cu)
  cuda_program(slowdowns_before slowdowns.cu -DCHANGED=0)
  cuda_program(slowdowns_after slowdowns.cu -DCHANGED=1)
  cuda_program(layouts layouts.cu -lineinfo)
  cuda_program(requests requests.cu -lineinfo)
endif()

if(NVCC AND TARGET library)
  add_custom_target(gpu_tests DEPENDS bankwatch library cuda_programs)
  if(TARGET explain_library)
    add_dependencies(gpu_tests explain_library)
  endif()
else()
  add_custom_target(gpu_tests
    COMMAND echo "the GPU tests need nvcc and CUPTI of CUDA 12.6 Update 2 or later: set CUDA_HOME"
            1>&2
    COMMAND false)
endif()
