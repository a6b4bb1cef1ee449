set(ethdev devices.cpp eal.cpp eth_port.cpp ring_end.cpp)
rocelab_library(dpdk EXCLUDE ${ethdev} without_dpdk.cpp
  PUBLIC rocelab::soft Boost::headers Threads::Threads)

# Only these files see DPDK's headers, and the compiler flags that come with them.
if(ROCELAB_HAS_DPDK)
  rocelab_library(ethdev FILES ${ethdev} PRIVATE rocelab::dpdk rocelab_libdpdk)
  target_link_libraries(rocelab_dpdk PRIVATE rocelab::ethdev)
  # Linked to nothing, and built so that the linters see it.
  rocelab_library(without_dpdk FILES without_dpdk.cpp PRIVATE rocelab::dpdk)
else()
  target_sources(rocelab_dpdk PRIVATE without_dpdk.cpp)
endif()
