rocelab_library(capture
  PUBLIC rocelab::wire
  PRIVATE PkgConfig::PCAP PkgConfig::ZSTD ZLIB::ZLIB)
target_compile_definitions(rocelab_capture PRIVATE ZLIB_CONST)
