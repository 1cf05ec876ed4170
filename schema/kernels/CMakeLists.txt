# libsupc++ is for its demangler alone. It comes with g++; on Red Hat, in libstdc++-static.
bankwatch_part(schema_kernels
  SOURCES kernel_name.c kernel_name_demangle.c name_outline.c short_names.c
  PUBLIC schema_batch
  PRIVATE Threads::Threads rt supc++)
