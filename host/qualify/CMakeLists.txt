rocelab_library(qualify
  SOURCES bad_request.cpp campaign.cpp checkpoint.cpp shipped.cpp trial.cpp
  PUBLIC rocelab::diagnosis rocelab::probes rocelab::scenario
  PRIVATE Boost::headers nlohmann_json::nlohmann_json)
