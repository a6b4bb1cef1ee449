cmake_minimum_required(VERSION 3.22)
project(rocelab VERSION 0.1.0 LANGUAGES CXX)

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

option(ROCELAB_TESTS "Build the tests" OFF)
option(ROCELAB_FUZZ "Build the fuzzer; see scripts/fuzz" OFF)

add_subdirectory(hw)
add_subdirectory(include)

# docs/architecture.md shows which target links which.
add_subdirectory(host/common)
add_subdirectory(host/wire)
add_subdirectory(host/engine)
add_subdirectory(host/transport)
add_subdirectory(host/testbed)
add_subdirectory(host/mechanisms)
add_subdirectory(host/workflows)
add_subdirectory(host/fabric)
add_subdirectory(sim)
add_subdirectory(host/bench)
add_subdirectory(host/cli)

add_subdirectory(bitstreams)
include(cmake/Install.cmake)

if(ROCELAB_TESTS OR ROCELAB_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(ROCELAB_TESTS)
  enable_testing()
  set(CTEST_RESOURCE_SPEC_FILE ${PROJECT_BINARY_DIR}/test_resources.json)
  add_subdirectory(tests)
endif()
