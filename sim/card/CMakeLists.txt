rocelab_library(card
  SOURCES axi_memory.cpp design.cpp register_bus.cpp verilated_card.cpp
  PUBLIC rocelab::fpga rocelab::sim
  PRIVATE rocelab_design)
if(ROCELAB_COVERAGE)
  target_compile_definitions(rocelab_card PRIVATE ROCELAB_COVERAGE)
endif()
