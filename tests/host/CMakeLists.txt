# One program for each folder, of all its *_test.cpp. It links only what is named here.
rocelab_tests(common LIBRARIES rocelab::result rocelab::shell)
rocelab_tests(wire LIBRARIES rocelab::capture rocelab::shell)
rocelab_tests(wire/capture LIBRARIES rocelab::analysis rocelab::program)
rocelab_tests(engine LIBRARIES rocelab::port_bench PROPERTIES COST 10)
# A live DPDK engine polls on one particular core, here and in the labs.
rocelab_tests(engine/dpdk LIBRARIES rocelab::allocations rocelab::port_bench rocelab::program
              PROPERTIES RESOURCE_LOCK polling_core COST 20)
rocelab_tests(transport LIBRARIES rocelab::transport)
rocelab_tests(transport/on_engines LIBRARIES rocelab::port_bench PROPERTIES COST 10)
rocelab_tests(testbed LIBRARIES rocelab::bench rocelab::shell)
rocelab_tests(mechanisms LIBRARIES rocelab::bench PROPERTIES COST 50)
rocelab_tests(bench LIBRARIES rocelab::bench rocelab::shell)
rocelab_tests(fabric LIBRARIES rocelab::fabric rocelab::program simgrid_oracle PROPERTIES COST 10)

rocelab_tests(workflows/analysis LIBRARIES rocelab::analysis rocelab::program)
rocelab_tests(workflows/diagnosis LIBRARIES rocelab::tester_commands rocelab::program PROPERTIES COST 20)
rocelab_tests(workflows/qualify
  LIBRARIES rocelab::bench rocelab::qualify rocelab::program PROPERTIES COST 50)
rocelab_tests(workflows/reproduce LIBRARIES rocelab::bench rocelab::program)
rocelab_tests(workflows/scenario LIBRARIES rocelab::bench rocelab::program PROPERTIES COST 10)
rocelab_tests(workflows/sweep LIBRARIES rocelab::sweep rocelab::program)
if(ROCELAB_HAS_MPI)
  target_compile_definitions(host_workflows_sweep_tests PRIVATE ROCELAB_MPIRUN="${MPIEXEC_EXECUTABLE}")
endif()

rocelab_tests(cli LIBRARIES rocelab::fabric rocelab::program rocelab::stand_in PROPERTIES COST 20)
target_compile_definitions(host_cli_tests PRIVATE ROCELAB_ON_CARD="$<TARGET_FILE:rocelab_on_card>")
add_dependencies(host_cli_tests rocelab_on_card)
