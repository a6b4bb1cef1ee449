rocelab_library(sim
  SOURCES cable.cpp cross_traffic.cpp devices.cpp linux_wire.cpp network_switch.cpp receive_pipeline.cpp
          ring_nics.cpp splice.cpp tap.cpp world.cpp
  PUBLIC rocelab::capture rocelab::connect rocelab::dpdk
  PRIVATE rocelab_asio)
target_include_directories(rocelab_sim PUBLIC ${PROJECT_SOURCE_DIR})

if(ROCELAB_HAS_RTL)
  add_subdirectory(card)
  if(ROCELAB_TESTS)
    add_subdirectory(alveo)
  endif()
endif()
