rocelab_library(wire
  SOURCES address.cpp arp.cpp extension.cpp frame.cpp icrc.cpp opcode.cpp pause.cpp units.cpp
  PUBLIC rocelab::base
  PRIVATE PkgConfig::ISAL)
