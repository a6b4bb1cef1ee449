rocelab_library(traits
  SOURCES declarations.cpp fingerprint.cpp personality.cpp personality_file.cpp profile.cpp trait.cpp
  PUBLIC rocelab::config
  PRIVATE nlohmann_json::nlohmann_json)
