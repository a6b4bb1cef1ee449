rocelab_library(cli
  SOURCES invocation.cpp localize.cpp probe.cpp run.cpp
  PUBLIC rocelab::bench rocelab::probes rocelab::report
  PRIVATE Boost::program_options)

add_executable(rocelab main.cpp)
target_link_libraries(rocelab PRIVATE rocelab::cli)
target_compile_definitions(rocelab PRIVATE ROCELAB_VERSION="${PROJECT_VERSION}")
set_target_properties(rocelab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
rocelab_warnings(rocelab)
