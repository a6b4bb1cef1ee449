rocelab_library(dpdk
  SOURCES clocks.cpp cores.cpp device_name.cpp dpdk_engine.cpp live_engine.cpp machine.cpp pacer.cpp
          poller.cpp timing.cpp
  PUBLIC rocelab::soft Boost::headers Threads::Threads)

# Only these files see DPDK's headers, and the compiler flags that come with them.
if(ROCELAB_HAS_DPDK)
  rocelab_library(ethdev SOURCES devices.cpp eal.cpp eth_port.cpp ring_end.cpp
                  PRIVATE rocelab::dpdk rocelab_libdpdk)
  target_link_libraries(rocelab_dpdk PRIVATE rocelab::ethdev)
  # Linked to nothing, and built so that the linters see it.
  rocelab_library(without_dpdk SOURCES without_dpdk.cpp PRIVATE rocelab::soft)
else()
  target_sources(rocelab_dpdk PRIVATE without_dpdk.cpp)
endif()
