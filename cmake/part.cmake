# bankwatch_part(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...])
#
# One folder as a static library. Its headers are visible only to targets that link it, so a
# forbidden #include fails to compile.
function(bankwatch_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${part_SOURCES})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${part_PUBLIC} PRIVATE ${part_PRIVATE})
endfunction()

# bankwatch_folder(NAME FOLDER [PUBLIC target...] [PRIVATE target...])
#
# The same for all the sources of a subfolder, and of those within it.
function(bankwatch_folder name folder)
  cmake_parse_arguments(PARSE_ARGV 2 part "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  target_link_libraries(${name} PUBLIC ${part_PUBLIC} PRIVATE ${part_PRIVATE})
endfunction()

# bankwatch_embed(TARGET FILE...)
#
# Lets the target include NAME.inc, which lists the bytes of the file NAME and then a 0.
function(bankwatch_embed target)
  foreach(path ${ARGN})
    get_filename_component(name ${path} NAME)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "${bytes}0\n")
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
