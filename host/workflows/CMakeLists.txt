add_subdirectory(scenario)
add_subdirectory(analysis)
add_subdirectory(reproduce)
add_subdirectory(diagnosis)
add_subdirectory(qualify)
add_subdirectory(sweep)

# The commands and their documents are a library apart, so that a workflow's own library need not
# link the bench. They are one library because each unity file then parses their headers only once.
rocelab_library(tester_commands
  FILES commands.hpp */command/*.?pp
        capture/*.?pp catalogue/*.?pp common/*.?pp compare/*.?pp doctor/*.?pp probe/*.?pp
  PUBLIC rocelab::bench rocelab::command rocelab::qualify rocelab::sweep
  PRIVATE tinyxml2::tinyxml2)
rocelab_embed(rocelab_tester_commands built_in_examples ${PROJECT_SOURCE_DIR}/examples)
