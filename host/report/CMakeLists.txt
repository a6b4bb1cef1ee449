rocelab_library(report
  SOURCES assessment_json.cpp assessment_text.cpp comparison.cpp json.cpp junit.cpp profiles.cpp
          capture_json.cpp capture_text.cpp cluster_change.cpp explanation.cpp recording.cpp
          fabric_deployment.cpp fabric_topology.cpp fabric_traffic.cpp ston.cpp
          reproduction.cpp run_text.cpp table.cpp text.cpp
  PUBLIC rocelab::diagnosis rocelab::fabric rocelab::reproduce rocelab::scenario
  PRIVATE nlohmann_json::nlohmann_json tinyxml2::tinyxml2)
