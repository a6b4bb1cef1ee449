rocelab_library(result PUBLIC rocelab::config)
target_include_directories(rocelab_result SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
rocelab_embed(rocelab_result page_assets ${CMAKE_CURRENT_SOURCE_DIR}/assets ${CHART_JS})
