pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
pkg_check_modules(GNUTLS REQUIRED IMPORTED_TARGET gnutls>=3.6)

bankwatch_folder(web_access access PUBLIC daemon_teams PRIVATE http_token PkgConfig::GNUTLS)
bankwatch_folder(web_metrics metrics PUBLIC daemon)
bankwatch_folder(web_api api PUBLIC daemon web_access PRIVATE web_metrics schema_reader PkgConfig::CJSON)
bankwatch_folder(web http PUBLIC web_api web_access PRIVATE PkgConfig::MICROHTTPD)

bankwatch_embed(web_api ${PROJECT_SOURCE_DIR}/schema/openapi.json)
target_include_directories(web_api PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
include(page/page.cmake)
