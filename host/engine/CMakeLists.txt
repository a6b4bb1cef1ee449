rocelab_library(engine PUBLIC rocelab::wire)
add_subdirectory(soft)
add_subdirectory(dpdk)
add_subdirectory(fpga)
