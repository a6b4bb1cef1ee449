cmake_minimum_required(VERSION 3.22)
project(rocelab VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

option(ROCELAB_TESTS "Build the tests" OFF)

add_subdirectory(hw)

# Each target links only targets above it. Only bench joins host/ to sim/.
add_subdirectory(host/base)
add_subdirectory(host/wire)
add_subdirectory(host/config)
add_subdirectory(host/capture)
add_subdirectory(host/port)
add_subdirectory(host/traits)
add_subdirectory(host/roles)
add_subdirectory(host/connect)
add_subdirectory(host/scenario)
add_subdirectory(host/analysis)
add_subdirectory(host/reproduce)
add_subdirectory(host/probes)
add_subdirectory(host/diagnosis)
add_subdirectory(host/qualify)
add_subdirectory(host/report)
add_subdirectory(sim)
add_subdirectory(host/bench)
add_subdirectory(host/sweep)
add_subdirectory(host/cli)

add_subdirectory(bitstreams)

if(ROCELAB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
