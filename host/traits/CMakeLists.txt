rocelab_library(traits
  SOURCES fingerprint.cpp profile.cpp trait.cpp
  PUBLIC rocelab::wire
  PRIVATE nlohmann_json::nlohmann_json)
