rocelab_library(fpga
  SOURCES codec.cpp fpga_engine.cpp fpga_port.cpp rings.cpp
  PUBLIC rocelab::port rocelab_layout)
