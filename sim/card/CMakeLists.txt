rocelab_library(card
  SOURCES axi_memory.cpp design.cpp mac_model.cpp register_bus.cpp verilated_card.cpp
  PUBLIC rocelab::fpga rocelab::sim
  PRIVATE rocelab_design)
