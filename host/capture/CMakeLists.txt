rocelab_library(capture
  SOURCES byte_source.cpp decompress.cpp dissect.cpp pcap.cpp pcap_format.cpp pcapng_format.cpp
          reader.cpp ring.cpp
  PUBLIC rocelab::wire
  PRIVATE PkgConfig::PCAP PkgConfig::ZSTD ZLIB::ZLIB)
target_compile_definitions(rocelab_capture PRIVATE ZLIB_CONST)
