rocelab_library(traits
  SOURCES declarations.cpp fingerprint.cpp personality.cpp personality_file.cpp profile.cpp trait.cpp
          survey.cpp survey_reader.cpp survey_writer.cpp
  PUBLIC rocelab::config)
rocelab_embed(rocelab_traits built_in_profile_texts ${PROJECT_SOURCE_DIR}/profiles)
