pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

# Each folder uses only those before it.
add_subdirectory(settings)
add_subdirectory(output)
add_subdirectory(client)
add_subdirectory(commands)

add_executable(bankwatch main.c)
target_link_libraries(bankwatch PRIVATE cli_commands)
