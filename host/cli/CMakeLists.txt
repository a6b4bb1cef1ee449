rocelab_library(cli
  SOURCES command.cpp help.cpp learning.cpp standard_streams.cpp stored_files.cpp terminal.cpp
          doctor.cpp dry_run.cpp invocation.cpp localize.cpp probe.cpp program.cpp run.cpp sweep.cpp
          analyze.cpp capture.cpp compare.cpp profiles.cpp qualify.cpp repeating.cpp reproduce.cpp surveying.cpp
          fabric_deploy.cpp fabric_flags.cpp fabric_simulate.cpp fabric_topology.cpp
          ston_flags.cpp ston_plan.cpp ston_simulate.cpp
  PUBLIC rocelab::bench rocelab::probes rocelab::qualify rocelab::report
  PRIVATE Boost::program_options rocelab::sweep)
target_compile_definitions(rocelab_cli PRIVATE ROCELAB_VERSION="${PROJECT_VERSION}")
rocelab_embed(rocelab_cli built_in_examples ${PROJECT_SOURCE_DIR}/examples)

add_executable(rocelab main.cpp)
target_link_libraries(rocelab PRIVATE rocelab::cli)
set_target_properties(rocelab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
rocelab_warnings(rocelab)
