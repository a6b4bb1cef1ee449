rocelab_library(wire
  SOURCES address.cpp cm.cpp extension.cpp frame.cpp icrc.cpp neighbour.cpp opcode.cpp pause.cpp
          units.cpp
  PUBLIC rocelab::base
  PRIVATE PkgConfig::ISAL)
