# How tests are declared. Each has one label, its folder under tests/, as in: ctest -L host/wire

# CTest gives a test one of the cores, or one of the Soft-RoCE labs, or both. Most of the labs' tests
# only wait, so they take no core and run beside the others.
set(ROCELAB_LABS 3)
include(ProcessorCount)
ProcessorCount(cores)
if(cores EQUAL 0)
  set(cores 1)
endif()
foreach(lab RANGE 1 ${ROCELAB_LABS})
  list(APPEND labs "{\"id\": \"${lab}\"}")
endforeach()
list(JOIN labs ", " labs)
file(CONFIGURE OUTPUT ${CTEST_RESOURCE_SPEC_FILE} CONTENT [[
{"version": {"major": 1, "minor": 0},
 "local": [{"cores": [{"id": "any", "slots": @cores@}], "labs": [@labs@]}]}
]])

function(rocelab_label variable folder)
  file(RELATIVE_PATH label ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  string(REGEX REPLACE "/$" "" label ${label})
  set(${variable} ${label} PARENT_SCOPE)
endfunction()

# rocelab_test_program(FOLDER [target...]) links the folder's *_test.cpp with these targets. The program
# is named after the label, so that of tests/host/wire is host_wire_tests.
function(rocelab_test_program folder)
  rocelab_label(label ${folder})
  string(REPLACE / _ name ${label}_tests)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE rocelab::test_main ${ARGN})
  rocelab_warnings(${name})
  rocelab_use_precompiled(${name})
  # The files of a batch share the templates that they instantiate.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
endfunction()

# rocelab_add_tests(FOLDER FILTER [property value]...) gives CTest those tests of the folder's program
# that match a GoogleTest filter.
function(rocelab_add_tests folder filter)
  rocelab_label(label ${folder})
  string(REPLACE / _ name ${label}_tests)
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       TEST_FILTER ${filter} PROPERTIES LABELS ${label} ${ARGN})
endfunction()

# rocelab_tests(FOLDER [LIBRARIES target...] [PROPERTIES name value...]) does both, for tests that each
# take one core. CTest starts those of the highest COST first, so that no core is idle at the end.
function(rocelab_tests folder)
  cmake_parse_arguments(ARG "" "" "LIBRARIES;PROPERTIES" ${ARGN})
  rocelab_test_program(${folder} ${ARG_LIBRARIES})
  rocelab_add_tests(${folder} * RESOURCE_GROUPS cores:1 ${ARG_PROPERTIES})
endfunction()

# rocelab_python_test(NAME SCRIPT [argument...]). These are long, so they start early.
function(rocelab_python_test name script)
  rocelab_label(label .)
  add_test(NAME ${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} RESOURCE_GROUPS cores:1 COST 100)
endfunction()
