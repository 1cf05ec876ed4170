# The page's files, and Chart.js, become part of the binary.
find_file(BANKWATCH_CHART_JS chart.min.js
  PATHS /usr/share/javascript/chart.js ${CMAKE_CURRENT_LIST_DIR}/node_modules/chart.js/dist
  DOC "chart.min.js of Chart.js 3" NO_DEFAULT_PATH)

set(chart_js "")
if(EXISTS "${BANKWATCH_CHART_JS}")
  file(READ "${BANKWATCH_CHART_JS}" banner LIMIT 200)
  if(banner MATCHES "Chart\\.js v3\\.[7-9]\\.")
    set(chart_js "${BANKWATCH_CHART_JS}")
  endif()
endif()
if(NOT chart_js)
  message(WARNING
    "Chart.js 3.7 to 3.9 was not found (${BANKWATCH_CHART_JS}), so the web page will have no "
    "charts. Install libjs-chart.js or run `npm ci` in web/page, and run cmake again; or name "
    "a chart.min.js with -DBANKWATCH_CHART_JS=FILE.")
  unset(BANKWATCH_CHART_JS CACHE)
endif()

file(GLOB_RECURSE page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/static/*)
list(FILTER page_files INCLUDE REGEX "/[a-z_]+\\.(html|css|js|svg)$")
set(page_table ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)
add_custom_command(OUTPUT ${page_table}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" "-DCHART_JS=${chart_js}" -DOUTPUT=${page_table}
          -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${page_files} ${chart_js} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  COMMENT "Embedding the web page" VERBATIM)
target_sources(web_api PRIVATE ${page_table})
