pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson>=1.7.13)
file(GLOB sources CONFIGURE_DEPENDS *.c)
bankwatch_part(schema_detect SOURCES ${sources} PUBLIC schema_figures PRIVATE PkgConfig::CJSON)
