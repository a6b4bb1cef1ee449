rocelab_library(scenario
  SOURCES assertion.cpp event_file.cpp event_player.cpp plan.cpp result.cpp run.cpp scenario_file.cpp
          series.cpp tally.cpp wiring.cpp
  PUBLIC rocelab::connect rocelab::config)
