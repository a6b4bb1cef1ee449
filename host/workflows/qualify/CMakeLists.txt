rocelab_library(qualify
  PUBLIC rocelab::diagnosis rocelab::probes rocelab::scenario
  PRIVATE nlohmann_json::nlohmann_json)
