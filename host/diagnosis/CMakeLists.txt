rocelab_library(diagnosis
  SOURCES assessment.cpp comparison.cpp criteria.cpp standard.cpp verdict.cpp
  PUBLIC rocelab::traits)
