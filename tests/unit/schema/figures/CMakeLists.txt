pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

unit_test(advice schema_figures)
unit_test(figures schema_figures)
unit_test(summary schema_figures schema_reader PkgConfig::CJSON)
unit_test(verdict schema_figures)
