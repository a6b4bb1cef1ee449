# sources.f lists the design in compilation order, for CMake, the linter and synthesis alike.
rocelab_read_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
set(ROCELAB_RTL_SOURCES ${sources} PARENT_SCOPE)

add_executable(generate_layout layout/generate_layout.cpp)
rocelab_warnings(generate_layout)

set(header ${CMAKE_CURRENT_BINARY_DIR}/generated/layout.hpp)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${header}
  COMMAND generate_layout ${CMAKE_CURRENT_SOURCE_DIR}/layout/layout_pkg.sv ${header}
  DEPENDS generate_layout layout/layout_pkg.sv)
add_library(rocelab_layout INTERFACE ${header})
target_include_directories(rocelab_layout INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)

if(ROCELAB_HAS_RTL)
  rocelab_verilate(rocelab_design TOP rocelab_engine SOURCES ${sources} WAVES)
endif()
