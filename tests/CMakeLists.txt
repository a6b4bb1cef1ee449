if(NOT ROCELAB_HAS_RTL)
  message(FATAL_ERROR "The tests need Verilator; install it, or set ROCELAB_TESTS=OFF")
endif()
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Test code compiles twice as fast this way, and the time goes into the libraries that it calls.
add_compile_options(-O0)

rocelab_library(test_support
  SOURCES support/main.cpp support/port_bench.cpp support/program.cpp
  PUBLIC rocelab::card rocelab::cli GTest::gtest GTest::gmock rapidcheck rapidcheck_gtest
         nlohmann_json::nlohmann_json)
target_include_directories(rocelab_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(rocelab_test_support PRIVATE
  ROCELAB_PROGRAM="$<TARGET_FILE:rocelab>" ROCELAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(rocelab_test_support rocelab)

# rocelab_tests(NAME SOURCES file... [LIBRARIES target...] [PROPERTIES name value...])
function(rocelab_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES;PROPERTIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE rocelab::test_support ${ARG_LIBRARIES})
  rocelab_warnings(${name})
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 900 ${ARG_PROPERTIES})
endfunction()

add_subdirectory(benchmarks)
add_subdirectory(host)
add_subdirectory(hw)
add_subdirectory(sim)
