rocelab_library(analysis
  SOURCES analysis.cpp analyzer.cpp capture_clock.cpp doubles.cpp exchanges.cpp fairness.cpp
          feedback.cpp finding.cpp intake.cpp latency_watch.cpp messages.cpp passings.cpp
          pause_watch.cpp progress.cpp recovery.cpp summary.cpp transfer.cpp ways.cpp
  PUBLIC rocelab::capture rocelab::traits
  PRIVATE rocelab::connect)
