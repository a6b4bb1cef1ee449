file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
foreach(profile IN LISTS profiles)
  get_filename_component(name ${profile} NAME_WE)
  file(READ ${profile} text)
  string(APPEND PROFILE_TEXTS "      {\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
configure_file(profile_files.cpp.in profile_files.cpp @ONLY)

rocelab_library(traits
  SOURCES declarations.cpp fingerprint.cpp personality.cpp personality_file.cpp profile.cpp trait.cpp
          survey.cpp survey_reader.cpp survey_writer.cpp ${CMAKE_CURRENT_BINARY_DIR}/profile_files.cpp
  PUBLIC rocelab::config
  PRIVATE nlohmann_json::nlohmann_json)
