rocelab_tests(. LIBRARIES rocelab::program)
target_compile_definitions(sim_designs_tests PRIVATE DESIGNS="${CMAKE_CURRENT_BINARY_DIR}")

include(${PROJECT_SOURCE_DIR}/cmake/AddDesign.cmake)
set(example ${PROJECT_SOURCE_DIR}/examples/vendor-nic)
rocelab_add_design(tiny_nic TOP tiny_nic RTL ${example}/tiny_nic.sv SOURCES ${example}/tiny_nic.cpp)
add_dependencies(sim_designs_tests tiny_nic)
# A shared library needs its own position-independent copy of the frame builder.
set(wire_parts common/text.cpp wire/address.cpp wire/crc.cpp wire/extension.cpp wire/frame.cpp
               wire/icrc.cpp wire/opcode.cpp)
list(TRANSFORM wire_parts PREPEND ${PROJECT_SOURCE_DIR}/host/)
add_library(wire_for_designs STATIC ${wire_parts})
set_target_properties(wire_for_designs PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(wire_for_designs PUBLIC ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(wire_for_designs PUBLIC fmt::fmt PkgConfig::ISAL)
# These are built against the header of release 0.1, so they show that its libraries still load.
# The example above shows that its sources still compile.
foreach(kind bridge leaky_bridge sender)
  rocelab_add_design(${kind} SOURCES plain_design.cpp)
  target_include_directories(${kind} BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/tests/releases/0.1/include)
  target_compile_definitions(${kind} PRIVATE KIND=${kind})
  target_link_libraries(${kind} PRIVATE wire_for_designs)
  # A part that the list above lacks is then an error here, and not when the design is loaded.
  target_link_options(${kind} PRIVATE LINKER:--no-undefined)
  rocelab_warnings(${kind})
  add_dependencies(sim_designs_tests ${kind})
endforeach()
