rocelab_library(sim
  SOURCES cable.cpp cross_traffic.cpp design_host.cpp devices.cpp linux_wire.cpp mac_model.cpp
          network_switch.cpp receive_pipeline.cpp
          ring_nics.cpp splice.cpp tap.cpp vendor_design.cpp world.cpp
  PUBLIC rocelab::capture rocelab::connect rocelab::design rocelab::dpdk
  PRIVATE rocelab_asio ${CMAKE_DL_LIBS})
target_include_directories(rocelab_sim PUBLIC ${PROJECT_SOURCE_DIR})

if(ROCELAB_HAS_RTL)
  add_subdirectory(card)
  if(ROCELAB_TESTS)
    add_subdirectory(alveo)
  endif()
endif()
