rocelab_library(scenario
  SOURCES run.cpp scenario_file.cpp tally.cpp
  PUBLIC rocelab::connect rocelab::config)
