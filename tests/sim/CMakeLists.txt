rocelab_tests(sim_tests SOURCES cable_test.cpp design_test.cpp)
target_compile_definitions(sim_tests PRIVATE DESIGNS="${CMAKE_CURRENT_BINARY_DIR}")

include(${PROJECT_SOURCE_DIR}/cmake/AddDesign.cmake)
set(example ${PROJECT_SOURCE_DIR}/examples/vendor-nic)
rocelab_add_design(tiny_nic TOP tiny_nic RTL ${example}/tiny_nic.sv SOURCES ${example}/tiny_nic.cpp)
add_dependencies(sim_tests tiny_nic)
# A shared library needs its own position-independent copy of the frame builder.
set(wire_parts base/text.cpp wire/address.cpp wire/crc.cpp wire/extension.cpp wire/frame.cpp
               wire/icrc.cpp wire/opcode.cpp)
list(TRANSFORM wire_parts PREPEND ${PROJECT_SOURCE_DIR}/host/)
add_library(wire_for_designs STATIC ${wire_parts})
set_target_properties(wire_for_designs PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(wire_for_designs PUBLIC ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(wire_for_designs PUBLIC fmt::fmt PkgConfig::ISAL)
foreach(kind bridge leaky_bridge sender)
  add_library(${kind} MODULE plain_design.cpp)
  set_target_properties(${kind} PROPERTIES PREFIX "")
  target_compile_definitions(${kind} PRIVATE KIND=${kind})
  target_link_libraries(${kind} PRIVATE rocelab::design wire_for_designs)
  # A part that the list above lacks is then an error here, and not when the design is loaded.
  target_link_options(${kind} PRIVATE LINKER:--no-undefined)
  rocelab_warnings(${kind})
  add_dependencies(sim_tests ${kind})
endforeach()

# The guests are booted once, in a namespace that is this build's own.
string(MD5 build_id ${PROJECT_BINARY_DIR})
string(SUBSTRING ${build_id} 0 8 build_id)
set(lab_namespace rocelab-test-${build_id})
set(lab_folder ${PROJECT_BINARY_DIR}/lab)

foreach(step up down)
  add_test(NAME SoftRoce.lab_${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/lab_fixture ${step})
  set_tests_properties(SoftRoce.lab_${step} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "LAB_NS=${lab_namespace};LAB_DIR=${lab_folder}")
endforeach()
set_tests_properties(SoftRoce.lab_up PROPERTIES FIXTURES_SETUP lab)
set_tests_properties(SoftRoce.lab_down PROPERTIES FIXTURES_CLEANUP lab)

rocelab_tests(lab_tests SOURCES capture_lab_test.cpp connecting_test.cpp dpdk_lab_test.cpp in_line_test.cpp
              real_switch_test.cpp safety_test.cpp softroce_test.cpp twin_test.cpp
              PROPERTIES FIXTURES_REQUIRED lab RUN_SERIAL ON)
target_compile_definitions(lab_tests PRIVATE LAB_NS="${lab_namespace}" LAB_DIR="${lab_folder}")
