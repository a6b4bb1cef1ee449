function(rocelab_warnings target)
  # Designated initialisers leave defaulted members out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                         -Wno-sign-conversion -Wno-missing-field-initializers)
  # Verilator's code is left as it is. The sanitizers also make GCC warn of what cannot happen.
  if(ROCELAB_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined,float-cast-overflow
                           -fno-sanitize=vptr -fno-sanitize-recover=all)
    if(NOT CMAKE_CURRENT_SOURCE_DIR MATCHES "^${PROJECT_SOURCE_DIR}/tests")
      target_compile_options(${target} PRIVATE -O1)
    endif()
    target_compile_options(${target} PRIVATE -w)
    target_link_options(${target} PRIVATE -fsanitize=address,undefined)
  elseif(ROCELAB_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# rocelab_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...]) makes rocelab::NAME.
function(rocelab_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(rocelab_${name} STATIC ${ARG_SOURCES})
  add_library(rocelab::${name} ALIAS rocelab_${name})
  target_include_directories(rocelab_${name} PUBLIC ${PROJECT_SOURCE_DIR}/host)
  target_link_libraries(rocelab_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  set_target_properties(rocelab_${name} PROPERTIES UNITY_BUILD ${ROCELAB_UNITY}
                        UNITY_BUILD_BATCH_SIZE 14)
  rocelab_warnings(rocelab_${name})
endfunction()

# rocelab_embed(TARGET FUNCTION FOLDER [file...]) defines a function that returns the texts of the
# folder's files by their paths in it, and of any others by their names. So the program needs no
# file beside it, wherever it is installed.
function(rocelab_embed target function folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*)
  # What users build or run among the examples is none of them.
  list(FILTER files INCLUDE REGEX "[.](toml|csv|mustache|yml|html|js|sv|cpp)$|/CMakeLists[.]txt$")
  list(FILTER files EXCLUDE REGEX "/vendor-nic/.*/")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files} ${ARGN})
  foreach(path IN LISTS files ARGN)
    string(REPLACE ${folder}/ "" name ${path})
    if(name STREQUAL path)
      cmake_path(GET path FILENAME name)
    endif()
    file(READ ${path} text)
    string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${function}.cpp @ONLY)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  target_sources(${target} PRIVATE ${source})
  # Alone, so that a changed text rebuilds no code, and clang-tidy reads only what was written.
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# The SystemVerilog files that a folder's sources.f lists, in compilation order.
function(rocelab_read_sources variable folder)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/sources.f)
  file(STRINGS ${folder}/sources.f sources)
  list(TRANSFORM sources PREPEND ${folder}/)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# rocelab_verilate(TARGET TOP module SOURCES file... [WAVES] [UNOPTIMISED] [CLASS name]
# [ARGUMENTS flag...]) adds a class, V<module> by default, to a library, which it makes if need be.
function(rocelab_verilate target)
  cmake_parse_arguments(ARG "WAVES;UNOPTIMISED" "TOP;CLASS" "SOURCES;ARGUMENTS" ${ARGN})
  if(NOT ARG_CLASS)
    set(ARG_CLASS V${ARG_TOP})
  endif()
  if(ARG_WAVES)
    list(APPEND ARG_ARGUMENTS --trace-fst --trace-structs --timescale 1ps/1ps)
  endif()
  if(ROCELAB_COVERAGE)
    list(APPEND ARG_ARGUMENTS --coverage-line)
  endif()
  set(level -O2)
  if(ARG_UNOPTIMISED)
    set(level -O0)
  endif()
  if(NOT TARGET ${target})
    add_library(${target} STATIC)
  endif()
  verilate(${target} SOURCES ${ARG_SOURCES} TOP_MODULE ${ARG_TOP} PREFIX ${ARG_CLASS}
           OPT_FAST ${level} OPT_GLOBAL -O2 OPT_SLOW -O0
           VERILATOR_ARGS -O3 --assert --x-assign fast --x-initial fast ${ARG_ARGUMENTS})
  # Warnings in generated code are not ours to mend.
  get_target_property(includes ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(${target} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${includes}")
  target_link_libraries(${target} PUBLIC Threads::Threads)
endfunction()
