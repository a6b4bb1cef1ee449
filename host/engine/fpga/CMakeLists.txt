rocelab_library(fpga EXCLUDE xrt_device.cpp without_xrt.cpp PUBLIC rocelab::engine rocelab_layout)

if(ROCELAB_HAS_XRT)
  target_sources(rocelab_fpga PRIVATE xrt_device.cpp)
  target_link_libraries(rocelab_fpga PRIVATE rocelab_xrt)
  # Linked to nothing, and built so that the linters see it.
  rocelab_library(without_xrt FILES without_xrt.cpp PRIVATE rocelab::fpga)
else()
  target_sources(rocelab_fpga PRIVATE without_xrt.cpp)
endif()
