rocelab_library(bench PUBLIC rocelab::config rocelab::diagnosis rocelab::probes rocelab::sim)
# It is an object of its own, so that a program can be linked with another in its place.
set_source_files_properties(card_host.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(ROCELAB_HAS_RTL)
  target_link_libraries(rocelab_bench PRIVATE rocelab::card)
  target_compile_definitions(rocelab_bench PRIVATE ROCELAB_HAS_RTL)
endif()

# The only one of the tester's libraries that links the planner.
rocelab_library(switch_qos FILES deploy/*.?pp PUBLIC rocelab::fabric PRIVATE rocelab::diagnosis)
