rocelab_library(report
  SOURCES json.cpp run_text.cpp table.cpp text.cpp
  PUBLIC rocelab::diagnosis rocelab::scenario
  PRIVATE nlohmann_json::nlohmann_json)
