find_package(benchmark REQUIRED)

# No test runs it, so only scripts/benchmark and .ci/run build it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(benchmarks EXCLUDE_FROM_ALL ${sources})
target_include_directories(benchmarks PRIVATE ..)
target_link_libraries(benchmarks PRIVATE rocelab::bench rocelab::fabric rocelab::program
                                         benchmark::benchmark PkgConfig::PCAP simgrid_oracle)
rocelab_warnings(benchmarks)
rocelab_use_precompiled(benchmarks)
