# Looks for what the library and the CUDA programs need. All of it is optional. Set CUDA_HOME, or
# one of these cache variables, for a toolkit in an unusual place.
set(cuda_roots ${CUDA_HOME} $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX} /usr/local/cuda
               /opt/cuda)
find_program(NVCC nvcc HINTS ${cuda_roots} PATH_SUFFIXES bin)
if(NVCC)
  get_filename_component(nvcc_root ${NVCC}/../.. ABSOLUTE)
  list(APPEND cuda_roots ${nvcc_root})
endif()

set(cuda_target targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include ${cuda_target}/include)
find_path(CUPTI_INCLUDE_DIR cupti_pmsampling.h HINTS ${cuda_roots}
          PATH_SUFFIXES extras/CUPTI/include include ${cuda_target}/include)
find_library(CUPTI_LIBRARY cupti HINTS ${cuda_roots}
             PATH_SUFFIXES extras/CUPTI/lib64 lib64 lib ${cuda_target}/lib)

find_path(SANITIZER_INCLUDE_DIR sanitizer_patching.h HINTS $ENV{SANITIZER_HOME} ${cuda_roots}
          PATH_SUFFIXES compute-sanitizer/include)

# cuda_program(NAME SOURCE [nvcc flag...]) builds a program into the calling folder's build folder,
# for every GPU that this nvcc knows. Calling nvcc directly keeps C++ out of the project's needs.
function(cuda_program name source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  if(BANKWATCH_STRICT)
    set(warnings --Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror)
  endif()
  add_custom_command(OUTPUT ${output}
    COMMAND ${NVCC} -O2 -arch=all-major -Wno-deprecated-gpu-targets
            -I${PROJECT_SOURCE_DIR}/examples ${warnings} ${ARGN} -o ${output}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/examples/example.cuh VERBATIM)
  add_custom_target(${name}_program DEPENDS ${output})
  add_dependencies(cuda_programs ${name}_program)
endfunction()

# Not part of `all`: a server has no use for them.
add_custom_target(cuda_programs)
