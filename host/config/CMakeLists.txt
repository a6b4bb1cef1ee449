rocelab_library(config SOURCES document.cpp PUBLIC rocelab::wire PRIVATE tomlplusplus::tomlplusplus)
