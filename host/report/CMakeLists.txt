rocelab_library(report
  SOURCES assessment_json.cpp assessment_text.cpp capture_json.cpp capture_text.cpp catalogue.cpp
          caveats.cpp cluster_change.cpp comparison.cpp dry_run.cpp explanation.cpp
          fabric_deployment.cpp
          fabric_topology.cpp fabric_traffic.cpp json.cpp junit.cpp profiles.cpp recording.cpp
          reproduction.cpp run_text.cpp ston.cpp table.cpp text.cpp
          page/cluster_history.cpp page/drawing.cpp page/fabric_pictures.cpp page/ladders.cpp
          page/measurement_pictures.cpp page/page.cpp page/planning_pictures.cpp
          page/run_pictures.cpp page/sketch.cpp
  PUBLIC rocelab::diagnosis rocelab::fabric rocelab::reproduce rocelab::scenario
  PRIVATE tinyxml2::tinyxml2)
target_include_directories(rocelab_report SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
rocelab_embed(rocelab_report page_assets ${CMAKE_CURRENT_SOURCE_DIR}/page/assets ${CHART_JS})
