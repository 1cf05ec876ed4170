# Stand-ins for NVIDIA's two libraries, and a job that uses them. They show how the library handles
# errors, and nothing about a GPU.
if(NOT TARGET library)
  return()
endif()
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_C_VISIBILITY_PRESET default)
include_directories(SYSTEM ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR}
                    ${PROJECT_SOURCE_DIR}/collectors/vendor/compat)

add_library(double_driver SHARED driver.c)
set_target_properties(double_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(double_driver PRIVATE common Threads::Threads ${CMAKE_DL_LIBS})

add_library(double_cupti SHARED activity.c calls.c ranges.c sampling.c sass.c)
set_target_properties(double_cupti PROPERTIES OUTPUT_NAME cupti)
add_library(double_old_cupti SHARED activity.c calls.c ranges.c sass.c)
set_target_properties(double_old_cupti PROPERTIES OUTPUT_NAME cupti_old)
foreach(cupti double_cupti double_old_cupti)
  target_link_libraries(${cupti} PRIVATE double_driver common)
  target_link_options(${cupti} PRIVATE "LINKER:-z,lazy") # as the real one is
endforeach()

add_executable(double_job job.c)
set_target_properties(double_job PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(double_job PRIVATE double_driver common Threads::Threads ${CMAKE_DL_LIBS})

add_executable(double_script script.c)
target_link_libraries(double_script PRIVATE double_driver common Threads::Threads)

add_library(double_nvml SHARED nvml.c)
set_target_properties(double_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
target_link_libraries(double_nvml PRIVATE double_driver common)
