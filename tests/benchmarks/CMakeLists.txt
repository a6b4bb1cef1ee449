find_package(benchmark REQUIRED)

add_executable(benchmarks analyze.cpp fabric.cpp scenarios.cpp dpdk.cpp fingerprint.cpp table.cpp
                          testpmd.cpp verdict.cpp)
target_link_libraries(benchmarks PRIVATE rocelab::bench rocelab::scenario rocelab::stand_in
                                         benchmark::benchmark PkgConfig::PCAP simgrid_oracle)
add_dependencies(benchmarks rocelab)
rocelab_warnings(benchmarks)
# Inline code is measured here too.
target_compile_options(benchmarks PRIVATE -O2)
