# A project of its own, which needs only the installed rocelab and Verilator.
cmake_minimum_required(VERSION 3.22)
project(tiny_nic LANGUAGES CXX)

find_package(rocelab REQUIRED)
rocelab_add_design(tiny_nic TOP tiny_nic RTL tiny_nic.sv SOURCES tiny_nic.cpp)

# This fails until the planted fault is mended.
enable_testing()
add_test(NAME qualify COMMAND rocelab::rocelab qualify ${PROJECT_SOURCE_DIR}/bench.toml --out results)
