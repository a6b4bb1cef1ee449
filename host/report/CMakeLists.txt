rocelab_library(report
  SOURCES assessment_json.cpp assessment_text.cpp comparison.cpp json.cpp junit.cpp profiles.cpp
          explanation.cpp run_text.cpp table.cpp text.cpp
  PUBLIC rocelab::diagnosis rocelab::scenario
  PRIVATE nlohmann_json::nlohmann_json tinyxml2::tinyxml2)
