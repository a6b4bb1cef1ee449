rocelab_library(cli EXCLUDE main.cpp
  PUBLIC rocelab::fabric_commands rocelab::tester_commands
  PRIVATE rocelab::switch_qos)

add_executable(rocelab main.cpp)
target_link_libraries(rocelab PRIVATE rocelab::cli)
set_target_properties(rocelab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
rocelab_warnings(rocelab)
