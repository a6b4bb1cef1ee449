rocelab_library(reproduce
  SOURCES attempt.cpp casting.cpp cues.cpp doubts.cpp draft.cpp fit.cpp likeness.cpp replay.cpp
          shrink.cpp
  PUBLIC rocelab::analysis rocelab::scenario)
