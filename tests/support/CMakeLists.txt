# main(), and the checks that any test may use.
rocelab_library(test_main FILES main.cpp
  PUBLIC rocelab::wire GTest::gtest GTest::gmock rapidcheck rapidcheck_gtest)

# Scratch folders, and running any command.
rocelab_library(shell FILES shell.cpp PUBLIC rocelab::common nlohmann_json::nlohmann_json)
target_compile_definitions(rocelab_shell PRIVATE ROCELAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Running the built program as a child. Tests that link this wait for all of the product to build.
rocelab_library(program FILES program.cpp PUBLIC rocelab::shell)
target_compile_definitions(rocelab_program PRIVATE ROCELAB_PROGRAM="$<TARGET_FILE:rocelab>")
add_dependencies(rocelab_program rocelab)

# A Port of any engine, with a scripted peer at the far end of its cable.
rocelab_library(port_bench FILES port_bench.cpp random_commands.cpp
  PUBLIC rocelab::stand_in rocelab::test_main)

# Replaces operator new with one that counts.
rocelab_library(allocations FILES allocations.cpp)

# The Verilated kernel behind XRT's interface.
rocelab_library(stand_in FILES xclbin.cpp xrt_stand_in.cpp
  PUBLIC rocelab::alveo rocelab::bench rocelab::shell
  PRIVATE rocelab_xrt)
set(ip_constructor
    _ZN3xrt2ipC1ERKNS_6deviceERKNS_4uuidERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
set(bo_constructor _ZN3xrt2boC1EPvmNS0_5flagsEj)
target_compile_definitions(rocelab_stand_in PRIVATE
  IP_CONSTRUCTOR="${ip_constructor}" BO_CONSTRUCTOR="${bo_constructor}")
target_link_options(rocelab_stand_in INTERFACE
  LINKER:--wrap=${ip_constructor},--wrap=${bo_constructor},--undefined=__wrap_${ip_constructor})

add_executable(rocelab_on_card rocelab_on_card.cpp)
target_link_libraries(rocelab_on_card PRIVATE rocelab::cli rocelab::stand_in)
rocelab_warnings(rocelab_on_card)
rocelab_use_precompiled(rocelab_on_card)

# SimGrid has one engine for each process, so it runs in its own.
pkg_check_modules(SIMGRID REQUIRED IMPORTED_TARGET simgrid)
add_executable(simgrid_times simgrid_times.cpp)
target_link_libraries(simgrid_times PRIVATE PkgConfig::SIMGRID)
rocelab_warnings(simgrid_times)
add_library(simgrid_oracle INTERFACE)
target_compile_definitions(simgrid_oracle INTERFACE SIMGRID_TIMES="$<TARGET_FILE:simgrid_times>")
add_dependencies(simgrid_oracle simgrid_times)
