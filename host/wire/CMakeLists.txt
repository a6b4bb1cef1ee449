rocelab_library(wire
  SOURCES address.cpp arp.cpp frame.cpp icrc.cpp opcode.cpp units.cpp
  PUBLIC rocelab::base
  PRIVATE PkgConfig::ISAL)
