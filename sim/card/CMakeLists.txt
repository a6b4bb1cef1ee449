rocelab_library(card
  PUBLIC rocelab::fpga rocelab::sim
  PRIVATE rocelab_design)
if(ROCELAB_COVERAGE)
  target_compile_definitions(rocelab_card PRIVATE ROCELAB_COVERAGE)
endif()
