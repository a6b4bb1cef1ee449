function(rocelab_warnings target)
  # Designated initialisers leave defaulted members out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                         -Wno-sign-conversion -Wno-missing-field-initializers)
  if(ROCELAB_WERROR)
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
  rocelab_warnings(rocelab_${name})
endfunction()

# rocelab_verilate(TARGET TOP module SOURCES file...) makes a library that holds the class V<module>.
function(rocelab_verilate target)
  cmake_parse_arguments(ARG "" "TOP" "SOURCES" ${ARGN})
  add_library(${target} STATIC)
  verilate(${target} SOURCES ${ARG_SOURCES} TOP_MODULE ${ARG_TOP} PREFIX V${ARG_TOP}
           OPT_FAST -O2 OPT_GLOBAL -O2 OPT_SLOW -O0
           VERILATOR_ARGS -O3 --assert --x-assign fast --x-initial fast)
  # Warnings in generated code are not ours to mend.
  get_target_property(includes ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(${target} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${includes}")
  target_link_libraries(${target} PUBLIC Threads::Threads)
endfunction()
