rocelab_library(wire
  SOURCES address.cpp cm.cpp crc.cpp echo.cpp extension.cpp frame.cpp icrc.cpp icrc_patch.cpp
          neighbour.cpp opcode.cpp pause.cpp stencil.cpp units.cpp
  PUBLIC rocelab::base
  PRIVATE PkgConfig::ISAL)
