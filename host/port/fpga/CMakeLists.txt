rocelab_library(fpga
  SOURCES alveo_card.cpp card.cpp codec.cpp fpga_engine.cpp fpga_port.cpp rings.cpp
  PUBLIC rocelab::port rocelab_layout)

if(ROCELAB_HAS_XRT)
  target_sources(rocelab_fpga PRIVATE xrt_device.cpp)
  target_link_libraries(rocelab_fpga PRIVATE rocelab_xrt)
  # Linked to nothing, and built so that the linters see it.
  rocelab_library(without_xrt SOURCES without_xrt.cpp PRIVATE rocelab::port)
else()
  target_sources(rocelab_fpga PRIVATE without_xrt.cpp)
endif()
