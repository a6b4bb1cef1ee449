rocelab_library(config
  SOURCES document.cpp json.cpp override.cpp
  PUBLIC rocelab::wire nlohmann_json::nlohmann_json
  PRIVATE tomlplusplus::tomlplusplus)
