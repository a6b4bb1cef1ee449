find_package(benchmark REQUIRED)

add_executable(benchmarks scenarios.cpp fingerprint.cpp)
target_link_libraries(benchmarks PRIVATE rocelab::bench rocelab::scenario benchmark::benchmark_main)
rocelab_warnings(benchmarks)
