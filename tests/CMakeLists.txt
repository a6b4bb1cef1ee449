if(NOT ROCELAB_HAS_RTL OR NOT ROCELAB_HAS_XRT OR NOT ROCELAB_HAS_DPDK)
  message(FATAL_ERROR "The tests need Verilator, XRT and DPDK; install them, or set ROCELAB_TESTS=OFF")
endif()
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Test code compiles twice as fast this way, and the time goes into the libraries that it calls.
add_compile_options(-O0)

rocelab_library(stand_in
  SOURCES support/program.cpp support/xclbin.cpp support/xrt_stand_in.cpp
  PUBLIC rocelab::alveo rocelab::cli nlohmann_json::nlohmann_json
  PRIVATE rocelab_xrt)
target_include_directories(rocelab_stand_in PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set(ip_constructor
    _ZN3xrt2ipC1ERKNS_6deviceERKNS_4uuidERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
set(bo_constructor _ZN3xrt2boC1EPvmNS0_5flagsEj)
target_compile_definitions(rocelab_stand_in PRIVATE
  ROCELAB_PROGRAM="$<TARGET_FILE:rocelab>" ROCELAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  IP_CONSTRUCTOR="${ip_constructor}" BO_CONSTRUCTOR="${bo_constructor}")
target_link_options(rocelab_stand_in INTERFACE
  LINKER:--wrap=${ip_constructor},--wrap=${bo_constructor},--undefined=__wrap_${ip_constructor})

add_executable(rocelab_on_card support/rocelab_on_card.cpp)
target_link_libraries(rocelab_on_card PRIVATE rocelab::stand_in)
rocelab_warnings(rocelab_on_card)

# SimGrid has one engine for each process, so it runs in its own.
pkg_check_modules(SIMGRID REQUIRED IMPORTED_TARGET simgrid)
add_executable(simgrid_times support/simgrid_times.cpp)
target_link_libraries(simgrid_times PRIVATE PkgConfig::SIMGRID)
rocelab_warnings(simgrid_times)
add_library(simgrid_oracle INTERFACE)
target_compile_definitions(simgrid_oracle INTERFACE SIMGRID_TIMES="$<TARGET_FILE:simgrid_times>")
add_dependencies(simgrid_oracle simgrid_times)

rocelab_library(test_support
  SOURCES support/main.cpp support/port_bench.cpp
  PUBLIC rocelab::stand_in GTest::gtest GTest::gmock rapidcheck rapidcheck_gtest)
target_compile_definitions(rocelab_test_support PUBLIC ROCELAB_ON_CARD="$<TARGET_FILE:rocelab_on_card>")
add_dependencies(rocelab_test_support rocelab rocelab_on_card)

# rocelab_tests(NAME SOURCES file... [LIBRARIES target...] [PROPERTIES name value...])
function(rocelab_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES;PROPERTIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE rocelab::test_support ${ARG_LIBRARIES})
  rocelab_warnings(${name})
  # Most of a test file's time, in the compiler and in clang-tidy, goes into GoogleTest's headers.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 900 LABELS ${folder} ${ARG_PROPERTIES})
endfunction()

add_subdirectory(benchmarks)
add_subdirectory(bitstreams)
add_subdirectory(campaign)
add_subdirectory(frr)
add_subdirectory(host)
add_subdirectory(hw)
add_subdirectory(releases)
add_subdirectory(sim)
add_subdirectory(users)
add_subdirectory(verdicts)
