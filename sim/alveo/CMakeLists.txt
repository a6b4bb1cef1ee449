# The Alveo kernel under Verilator, with one port and with two. Only the tests use it.
rocelab_read_sources(kernel ${PROJECT_SOURCE_DIR}/hw/alveo)
foreach(ports 1 2)
  rocelab_verilate(rocelab_kernel_design TOP kernel_top CLASS Vkernel_${ports}
                   SOURCES ${ROCELAB_RTL_SOURCES} ${kernel} cmac_model.sv kernel_top.sv
                   ARGUMENTS -GPorts=${ports})
endforeach()
rocelab_library(alveo SOURCES kernel.cpp PUBLIC rocelab::card PRIVATE rocelab_kernel_design)
