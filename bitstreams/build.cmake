# cmake -DCARD=u55c -DOUT=FOLDER -P build.cmake: packages the kernel, links it and checks its timing.
# Only then do rocelab-CARD.xclbin and its manifest appear in the folder. The work stays in FOLDER/CARD.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/../constraints/generate.cmake)
set(scripts ${CMAKE_CURRENT_LIST_DIR})
set(work ${OUT}/${CARD})
string(JSON platform GET "${cards}" ${CARD} platform)
card_list(known ${CARD} vitis)
card_list(broken ${CARD} vitis_broken)
list(JOIN known ", " known_text)

file(REMOVE_RECURSE ${work})
generate_constraints(${CARD} ${work})

set(missing "")
foreach(tool vivado v++ platforminfo)
  unset(path)
  find_program(path ${tool} NO_CACHE)
  if(NOT path)
    list(APPEND missing ${tool})
  endif()
endforeach()
if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "Not on the PATH: ${missing}. The ${CARD} needs Vitis (${known_text}), the platform "
          "${platform} and the CMAC's no-charge licence. Install them, and source Vitis's settings64.sh.")
endif()

function(version_of variable)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT text MATCHES "v(20[0-9][0-9][.][0-9])")
    message(FATAL_ERROR "${ARGV1} does not give its version; check its installation. It said: ${text}")
  endif()
  set(${variable} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

version_of(vitis v++ --version)
version_of(vivado vivado -version)
if(NOT vitis STREQUAL vivado)
  message(FATAL_ERROR "v++ is ${vitis} and Vivado is ${vivado}; source one settings64.sh in a new shell.")
elseif(vitis IN_LIST broken OR vitis VERSION_LESS 2022.1)
  message(FATAL_ERROR "Vitis ${vitis} cannot build for the ${CARD}; use ${known_text}.")
elseif(NOT vitis IN_LIST known)
  message(WARNING "Vitis ${vitis} is not known to support ${platform}. If it fails, use ${known_text}.")
endif()

# step(FAILURE COMMAND...)
function(step failure)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${failure}")
  endif()
endfunction()

execute_process(COMMAND git -C ${root} describe --always --dirty --abbrev=40 --exclude=*
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()

step("The platform ${platform} is not installed. Install its development package, or set PLATFORM_REPO_PATHS."
     platforminfo --platform ${platform} --output platform.txt --force)
step("The kernel was not packaged; see ${work}/package.log."
     vivado -mode batch -nojournal -log package.log -source ${scripts}/package.tcl)
step("The image was not linked; see ${work}/link/logs. A failure at its very end is often the CMAC's missing licence."
     v++ --link --target hw --config link.cfg --save-temps --temp_dir link --log_dir link/logs
     --output rocelab.xclbin rocelab_kernel.xo)
step("The image does not meet timing, and is not kept; see ${work}/timing.rpt."
     vivado -mode batch -nojournal -log timing.log -source ${scripts}/check_timing.tcl)

file(STRINGS ${work}/slack.txt slack)
list(GET slack 0 setup)
list(GET slack 1 hold)
file(SHA256 ${work}/rocelab.xclbin sha256)
layout_constant(register_map LayoutVersion)
string(TIMESTAMP built UTC)
configure_file(${scripts}/manifest.json.in ${work}/manifest.json @ONLY)
file(RENAME ${work}/rocelab.xclbin ${OUT}/rocelab-${CARD}.xclbin)
file(RENAME ${work}/manifest.json ${OUT}/rocelab-${CARD}.json)
message("Built ${OUT}/rocelab-${CARD}.xclbin, with ${setup} ns of setup slack and ${hold} ns of hold slack.")
