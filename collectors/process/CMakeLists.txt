bankwatch_part(process
  SOURCES exit_order.c fork_gate.c library_versions.c loaded_object.c log.c options.c problem.c
          stop_signal.c zero_pages.c
  PUBLIC window spool_writer Threads::Threads ${CMAKE_DL_LIBS})
