# This needs only libc, as it runs inside jobs.
bankwatch_part(schema_closed_kernels SOURCES closed_kernels.c PUBLIC common)
if(BANKWATCH_LIBRARY_ONLY)
  return()
endif()

# libiberty, for its demangler, has no pkg-config file. On Red Hat it is in binutils-devel.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

bankwatch_part(schema_kernels
  SOURCES kernel_name.c kernel_name_demangle.c kernel_stem.c name_outline.c short_names.c
  PUBLIC schema_batch schema_closed_kernels
  PRIVATE Threads::Threads ${IBERTY_LIBRARY})
target_include_directories(schema_kernels SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
