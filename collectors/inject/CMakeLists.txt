bankwatch_part(collector
  SOURCES capture.c collector.c measuring.c reporter.c sampler_link.c
          exact/choice.c exact/counting.c exact/hooks.c exact/lines.c exact/session.c
          exact/watchdog.c
  PUBLIC counters identity launches)

add_library(library MODULE inject.c)
set_target_properties(library PROPERTIES OUTPUT_NAME bankwatch
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(library PRIVATE collector)
# nodelete: the library's thread and exit handlers must outlive any dlclose.
target_link_options(library PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete"
  "LINKER:-z,defs")
