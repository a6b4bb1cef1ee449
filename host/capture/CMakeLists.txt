rocelab_library(capture SOURCES pcap.cpp PUBLIC rocelab::wire PRIVATE PkgConfig::PCAP)
