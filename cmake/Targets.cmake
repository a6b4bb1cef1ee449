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

# rocelab_precompile(NAME HEADERS <header>... LIBRARIES target...) compiles headers once, for all the
# targets that rocelab_library and rocelab_tests make in this folder and below. Those must have the same
# compiler flags. Only third-party headers belong here, so that an edit to ours rebuilds only its users.
function(rocelab_precompile name)
  cmake_parse_arguments(ARG "" "" "HEADERS;LIBRARIES" ${ARGN})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} STATIC ${source})
  target_link_libraries(${name} PUBLIC ${ARG_LIBRARIES})
  target_precompile_headers(${name} PRIVATE ${ARG_HEADERS})
  rocelab_warnings(${name})
  set(ROCELAB_PRECOMPILED ${name} PARENT_SCOPE)
endfunction()

function(rocelab_use_precompiled target)
  target_precompile_headers(${target} REUSE_FROM ${ROCELAB_PRECOMPILED})
  # For the macros with which the headers were compiled.
  target_link_libraries(${target} PRIVATE ${ROCELAB_PRECOMPILED})
endfunction()

set(ROCELAB_COMMON_HEADERS
    <algorithm> <array> <bit> <charconv> <chrono> <cmath> <deque> <filesystem> <fstream> <functional>
    <map> <memory> <mutex> <numeric> <optional> <set> <span> <sstream> <string> <thread>
    <unordered_map> <utility> <variant> <vector> <fmt/core.h> <nlohmann/json.hpp>)
rocelab_precompile(product_headers HEADERS ${ROCELAB_COMMON_HEADERS}
                   LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)

# Lets a target, and those that link it, include these headers by their paths under host/ or tests/.
# The include path is a folder of links, so a target cannot see a header of one that it does not link.
function(rocelab_export_headers target)
  set(folder ${PROJECT_BINARY_DIR}/include/${target})
  file(REMOVE_RECURSE ${folder})
  foreach(header IN LISTS ARGN)
    cmake_path(RELATIVE_PATH header BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    string(REGEX REPLACE "^(host|tests)/(.*)" "\\2" name ${name})
    cmake_path(GET name PARENT_PATH parent)
    file(MAKE_DIRECTORY ${folder}/${parent})
    file(CREATE_LINK ${header} ${folder}/${name} SYMBOLIC)
  endforeach()
  target_include_directories(${target} PUBLIC ${folder})
endfunction()

# rocelab_library(NAME [FILES glob...] [EXCLUDE file...] [PUBLIC target...] [PRIVATE target...]) makes
# rocelab::NAME of the sources and headers that match. By default those are all in the current folder.
function(rocelab_library name)
  cmake_parse_arguments(ARG "" "" "FILES;EXCLUDE;PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_FILES)
    set(ARG_FILES *.?pp)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_FILES})
  string(REGEX REPLACE "[^/]+/[.][.]/" "" sources "${sources}")
  list(TRANSFORM ARG_EXCLUDE PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  list(REMOVE_ITEM sources ${ARG_EXCLUDE} "")
  set(headers ${sources})
  list(FILTER headers INCLUDE REGEX "[.]hpp$")
  list(FILTER sources INCLUDE REGEX "[.]cpp$")
  add_library(rocelab_${name} STATIC ${sources})
  add_library(rocelab::${name} ALIAS rocelab_${name})
  rocelab_export_headers(rocelab_${name} ${headers})
  target_link_libraries(rocelab_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  set_target_properties(rocelab_${name} PROPERTIES UNITY_BUILD ${ROCELAB_UNITY}
                        UNITY_BUILD_BATCH_SIZE 14)
  rocelab_warnings(rocelab_${name})
  # DPDK brings compiler flags of its own, under which the precompiled header is not valid.
  if(NOT rocelab_libdpdk IN_LIST ARG_PRIVATE)
    rocelab_use_precompiled(rocelab_${name})
  endif()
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

# rocelab_verilate(TARGET TOP module SOURCES file... [WAVES] [OPTIMISE -Olevel] [CLASS name]
# [ARGUMENTS flag...]) adds a class, V<module> by default, to a library, which it makes if need be.
function(rocelab_verilate target)
  cmake_parse_arguments(ARG "WAVES" "TOP;CLASS;OPTIMISE" "SOURCES;ARGUMENTS" ${ARGN})
  if(NOT ARG_CLASS)
    set(ARG_CLASS V${ARG_TOP})
  endif()
  if(ARG_WAVES)
    list(APPEND ARG_ARGUMENTS --trace-fst --trace-structs --timescale 1ps/1ps)
  endif()
  if(ROCELAB_COVERAGE)
    list(APPEND ARG_ARGUMENTS --coverage-line)
  endif()
  if(NOT ARG_OPTIMISE)
    set(ARG_OPTIMISE -O2)
  endif()
  if(NOT TARGET ${target})
    add_library(${target} STATIC)
  endif()
  verilate(${target} SOURCES ${ARG_SOURCES} TOP_MODULE ${ARG_TOP} PREFIX ${ARG_CLASS}
           OPT_FAST ${ARG_OPTIMISE} OPT_GLOBAL -O2 OPT_SLOW -O0
           VERILATOR_ARGS -O3 --assert --x-assign fast --x-initial fast ${ARG_ARGUMENTS})
  # The code that writes waveforms is a third of the design's, and runs only when they are asked for.
  get_target_property(tracing ${target} SOURCES)
  list(FILTER tracing INCLUDE REGEX "__Trace__[0-9]+[.]cpp$")
  set_property(SOURCE ${tracing} APPEND PROPERTY COMPILE_OPTIONS -O1)
  # Warnings in generated code are not ours to mend.
  get_target_property(includes ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(${target} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${includes}")
  target_link_libraries(${target} PUBLIC Threads::Threads)
endfunction()
