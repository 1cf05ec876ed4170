# Stand-ins for NVIDIA's two libraries, and a job that uses them. They show how the library handles
# errors, and nothing about a GPU.
if(NOT TARGET library)
  return()
endif()
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_C_VISIBILITY_PRESET default)
add_link_options("LINKER:--hash-style=both") # as the real ones are linked
include_directories(SYSTEM ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR}
                    ${PROJECT_SOURCE_DIR}/collectors/vendor/compat)

add_library(double_driver SHARED driver.c work.c)
set_target_properties(double_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(double_driver PRIVATE common Threads::Threads ${CMAKE_DL_LIBS})

add_library(double_cupti SHARED activity.c calls.c ranges.c sampling.c sass.c)
set_target_properties(double_cupti PROPERTIES OUTPUT_NAME cupti)
add_library(double_old_cupti SHARED activity.c calls.c ranges.c sass.c)
set_target_properties(double_old_cupti PROPERTIES OUTPUT_NAME cupti_old)
target_compile_definitions(double_old_cupti PRIVATE VERSION=26)
foreach(cupti double_cupti double_old_cupti)
  target_link_libraries(${cupti} PRIVATE double_driver common)
  target_link_options(${cupti} PRIVATE "LINKER:-z,lazy,-Bsymbolic") # as the real one is
endforeach()

foreach(job double_job double_linked_job)
  add_executable(${job} job.c)
  set_target_properties(${job} PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(${job} PRIVATE double_driver common Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
# As PyTorch is, and with its links made at once and sealed.
target_compile_definitions(double_linked_job PRIVATE LINKS_CUPTI)
target_link_libraries(double_linked_job PRIVATE double_cupti)
target_link_options(double_linked_job PRIVATE "LINKER:-z,now,-z,relro")

add_executable(double_script script.c)
target_link_libraries(double_script PRIVATE double_driver common Threads::Threads)

if(TARGET explain_library)
  add_library(double_sanitizer SHARED sanitizer.c)
  set_target_properties(double_sanitizer PROPERTIES OUTPUT_NAME sanitizer-public)
  target_include_directories(double_sanitizer PRIVATE ${PROJECT_SOURCE_DIR}/collectors/counters)
  target_include_directories(double_sanitizer SYSTEM PRIVATE ${SANITIZER_INCLUDE_DIR})
  target_link_libraries(double_sanitizer PRIVATE double_driver common)
endif()

add_library(double_nvml SHARED nvml.c)
set_target_properties(double_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
target_link_libraries(double_nvml PRIVATE double_driver common)
