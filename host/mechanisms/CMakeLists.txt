# Each folder here is one mechanism, and has three parts. The parts go into three libraries, so that
# a probe cannot include a model: the probes' library does not link the models'.
file(GLOB descriptors CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */mechanism.cpp)
string(REPLACE /mechanism.cpp "" names "${descriptors}")

# Adds a table of one part of every mechanism to a library. The part is the function NAME_PART, which
# has this signature, and which a generated header declares. The table holds the functions, or with a
# CALL of "()", what they return.
function(rocelab_mechanism_table target part header element signature call)
  foreach(name IN LISTS names)
    string(REPLACE FUNCTION ${name}_${part} declaration "${signature}")
    string(APPEND declarations "${declaration};\n")
    string(APPEND entries "${name}_${part}${call}, ")
  endforeach()
  string(REGEX REPLACE "s$" "" singular ${part})
  configure_file(functions.hpp.in ${part}/generated/${singular}_functions.hpp @ONLY)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/${part})
  configure_file(table.cpp.in ${part}_table.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${part}_table.cpp)
endfunction()

rocelab_library(traits FILES ../traits/*.?pp */*.?pp PUBLIC rocelab::config rocelab::wire)
rocelab_embed(rocelab_traits built_in_profile_texts ${PROJECT_SOURCE_DIR}/profiles)
rocelab_mechanism_table(rocelab_traits mechanism traits/mechanism.hpp
                        Mechanism "Mechanism FUNCTION()" "()")

rocelab_library(models FILES models.hpp */model/*.?pp PUBLIC rocelab::traits rocelab::transport)
rocelab_mechanism_table(rocelab_models model mechanisms/models.hpp
                        Model "void FUNCTION(const Personality& personality, Behaviour& behaviour)" "")

rocelab_library(probes FILES ../probing/*.?pp */probe/*.?pp PUBLIC rocelab::testbed)
rocelab_mechanism_table(rocelab_probes experiments probing/probe.hpp
                        std::vector<Experiment> "std::vector<Experiment> FUNCTION()" "()")
# Each mechanism's probes compile apart, so that an edit to one rebuilds little.
set_target_properties(rocelab_probes PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(folder ../probing ${names})
  file(GLOB_RECURSE sources ${folder}/*.cpp)
  cmake_path(GET folder FILENAME group)
  string(REPLACE mechanisms/../ "" sources "${sources}")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endforeach()
