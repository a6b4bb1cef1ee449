rocelab_library(port SOURCES loop.cpp port.cpp rule.cpp scheduler.cpp train.cpp PUBLIC rocelab::wire)
add_subdirectory(soft)
add_subdirectory(fpga)
