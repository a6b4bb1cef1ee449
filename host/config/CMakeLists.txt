rocelab_library(config
  SOURCES document.cpp override.cpp
  PUBLIC rocelab::wire
  PRIVATE tomlplusplus::tomlplusplus)
