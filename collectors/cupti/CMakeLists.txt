add_subdirectory(window)

if(NOT CUPTI_INCLUDE_DIR OR NOT CUDA_INCLUDE_DIR)
  message(STATUS "No CUPTI headers of CUDA 12.6 Update 2 or later: libbankwatch.so is not built")
  return()
endif()

bankwatch_part(collector
  SOURCES capture.c collector.c counters.c device.c exit_order.c fork_gate.c loans.c log.c
          metrics.c options.c problem.c reporter.c sampler_link.c stop_signal.c taker.c tracer.c
          tracing.c vendor.c
          exact/choice.c exact/counting.c exact/cubins.c exact/hooks.c exact/lines.c exact/ranges.c
          exact/sass.c exact/session.c exact/watchdog.c
  PUBLIC window identity spool_writer Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(collector SYSTEM PUBLIC ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR} compat)
if(CUPTI_LIBRARY)
  get_filename_component(cupti_directory ${CUPTI_LIBRARY} DIRECTORY)
  target_compile_definitions(collector PRIVATE BUILD_CUPTI_DIRECTORY="${cupti_directory}")
endif()

add_library(library MODULE inject.c)
set_target_properties(library PROPERTIES OUTPUT_NAME bankwatch
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(library PRIVATE collector)
# nodelete: the library's thread and exit handlers must outlive any dlclose.
target_link_options(library PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete"
  "LINKER:-z,defs")
