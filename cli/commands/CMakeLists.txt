file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
bankwatch_part(cli_commands
  SOURCES ${sources}
  PUBLIC cli_client spool_shipper Threads::Threads
         schema_detect
  PRIVATE identity ncu sampler schema_reader window ${CMAKE_DL_LIBS}
          web)
