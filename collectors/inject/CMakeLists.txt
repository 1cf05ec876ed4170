bankwatch_part(reporting SOURCES reporter.c exact/choice.c
               PUBLIC counters identity schema_closed_kernels)
bankwatch_part(collector
  SOURCES capture.c collector.c measuring.c sampler_link.c stretching.c
          exact/counting.c exact/hooks.c exact/lines.c exact/session.c exact/timers.c
          exact/watchdog.c
  PUBLIC reporting launches)

# A library that CUDA injects: the entry point, and a part that has the functions of collector.h.
function(injected_library target file part)
  add_library(${target} MODULE inject.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file}
                        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_libraries(${target} PRIVATE ${part})
  # nodelete: the library's thread and exit handlers must outlive any dlclose.
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete"
    "LINKER:-z,defs")
endfunction()

injected_library(library bankwatch collector)
if(TARGET addresses)
  bankwatch_part(explainer SOURCES explain/explainer.c explain/launch_sample.c
                 PUBLIC reporting addresses)
  injected_library(explain_library bankwatch-explain explainer)
endif()
