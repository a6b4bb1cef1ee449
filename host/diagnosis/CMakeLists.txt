rocelab_library(diagnosis SOURCES verdict.cpp PUBLIC rocelab::traits)
