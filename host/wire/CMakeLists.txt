rocelab_library(wire PUBLIC rocelab::common PRIVATE PkgConfig::ISAL)
add_subdirectory(capture)
