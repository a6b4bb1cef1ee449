rocelab_library(config
  PUBLIC rocelab::common nlohmann_json::nlohmann_json
  PRIVATE tomlplusplus::tomlplusplus)
