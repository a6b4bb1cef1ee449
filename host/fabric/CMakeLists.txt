file(GLOB command_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     commands/*.?pp results/*.?pp)
rocelab_library(fabric_commands FILES ${command_files} PUBLIC rocelab::command rocelab::fabric)

rocelab_library(fabric FILES *.?pp */*.?pp EXCLUDE ${command_files}
  PUBLIC rocelab::config Boost::headers
  PRIVATE tinyxml2::tinyxml2 yaml-cpp ${METIS_LIBRARY})
target_include_directories(rocelab_fabric SYSTEM PRIVATE ${METIS_INCLUDE_DIR} ${MUSTACHE_INCLUDE_DIR})
rocelab_embed(rocelab_fabric built_in_templates ${PROJECT_SOURCE_DIR}/templates)
# GCC 12 misreads the optional in Boost.Graph's edge iterator.
set_source_files_properties(bisection.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
