rocelab_library(sim
  PUBLIC rocelab::capture rocelab::endpoint rocelab::real_hosts rocelab::design rocelab::dpdk
  PRIVATE rocelab_asio ${CMAKE_DL_LIBS})

if(ROCELAB_HAS_RTL)
  add_subdirectory(card)
  if(ROCELAB_TESTS)
    add_subdirectory(alveo)
  endif()
endif()
