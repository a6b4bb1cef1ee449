rocelab_library(port
  SOURCES forwarding.cpp loop.cpp port.cpp rule.cpp scheduler.cpp statistics.cpp store.cpp train.cpp
  PUBLIC rocelab::wire)
add_subdirectory(soft)
add_subdirectory(dpdk)
add_subdirectory(fpga)
