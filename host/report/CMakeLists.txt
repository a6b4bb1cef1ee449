rocelab_library(report
  SOURCES json.cpp text.cpp
  PUBLIC rocelab::diagnosis rocelab::scenario
  PRIVATE nlohmann_json::nlohmann_json)
