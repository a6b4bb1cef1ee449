# rocelab_add_design(NAME TOP module RTL file... SOURCES file... [VERILATOR_ARGS flag...]) builds
# NAME.so, for a device's `design`. SOURCES hold the class that derives from rocelab::design::Design,
# which sees the RTL as V<module>. It is a macro because Verilator's package sets variables.
macro(rocelab_add_design name)
  cmake_parse_arguments(ROCELAB_DESIGN "" "TOP" "RTL;SOURCES;VERILATOR_ARGS" ${ARGN})
  find_package(verilator REQUIRED)
  find_package(Threads REQUIRED)
  add_library(${name} MODULE ${ROCELAB_DESIGN_SOURCES})
  # The tester may have a Verilated design of its own, by another version of Verilator.
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(${name} PRIVATE rocelab::design Threads::Threads)
  verilate(${name} SOURCES ${ROCELAB_DESIGN_RTL} TOP_MODULE ${ROCELAB_DESIGN_TOP}
           PREFIX V${ROCELAB_DESIGN_TOP} OPT_FAST -O2 VERILATOR_ARGS ${ROCELAB_DESIGN_VERILATOR_ARGS})
endmacro()
