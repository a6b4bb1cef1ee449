if(NOT ROCELAB_HAS_RTL OR NOT ROCELAB_HAS_XRT OR NOT ROCELAB_HAS_DPDK)
  message(FATAL_ERROR "The tests need Verilator, XRT and DPDK; install them, or set ROCELAB_TESTS=OFF")
endif()
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)
include(Tests.cmake)

# Inline code is measured too, so the benchmarks come before -O0 and keep the product's flags.
add_subdirectory(benchmarks)

# Test code compiles twice as fast this way, and the time goes into the libraries that it calls.
add_compile_options(-O0)
include_directories(.)
rocelab_precompile(test_headers
  HEADERS ${ROCELAB_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>
  LIBRARIES product_headers GTest::gmock)

add_subdirectory(support)

add_subdirectory(bitstreams)
add_subdirectory(campaign)
add_subdirectory(captures)
add_subdirectory(devices)
add_subdirectory(frr)
add_subdirectory(host)
add_subdirectory(hw)
add_subdirectory(releases)
add_subdirectory(sim)
add_subdirectory(users)
add_subdirectory(verdicts)
