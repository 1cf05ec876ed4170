if(NVCC)
  cuda_program(short_kernels short_kernels.cu)
endif()
