# rocelab_add_design(NAME SOURCES file... [TOP module RTL file... [VERILATOR_ARGS flag...]]) builds
# NAME.so, for a device's `design`. SOURCES hold the class that derives from rocelab::design::Design,
# which sees the RTL as V<module>. Without RTL, the design is plain C++, and needs no Verilator. This
# is a macro because Verilator's package sets variables.
macro(rocelab_add_design name)
  cmake_parse_arguments(ROCELAB_DESIGN "" "TOP" "RTL;SOURCES;VERILATOR_ARGS" ${ARGN})
  add_library(${name} MODULE ${ROCELAB_DESIGN_SOURCES})
  # The tester may have a Verilated design of its own, by another version of Verilator.
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(${name} PRIVATE rocelab::design)
  if(ROCELAB_DESIGN_RTL)
    find_package(verilator REQUIRED)
    find_package(Threads REQUIRED)
    target_link_libraries(${name} PRIVATE Threads::Threads)
    verilate(${name} SOURCES ${ROCELAB_DESIGN_RTL} TOP_MODULE ${ROCELAB_DESIGN_TOP}
             PREFIX V${ROCELAB_DESIGN_TOP} OPT_FAST -O2 VERILATOR_ARGS ${ROCELAB_DESIGN_VERILATOR_ARGS})
  endif()
endmacro()
