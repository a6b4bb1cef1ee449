# The Alveo kernel under Verilator, with one port and with two. Only the tests use it.
rocelab_read_sources(kernel ${PROJECT_SOURCE_DIR}/hw/alveo)
# They run it briefly, and -O1 compiles it in 60% of the time of -O2.
foreach(ports 1 2)
  rocelab_verilate(rocelab_kernel_design TOP kernel_top CLASS Vkernel_${ports}
                   SOURCES ${ROCELAB_RTL_SOURCES} ${kernel} cmac_model.sv kernel_top.sv
                   OPTIMISE -O1 ARGUMENTS -GPorts=${ports})
endforeach()
rocelab_library(alveo PUBLIC rocelab::card PRIVATE rocelab_kernel_design)
