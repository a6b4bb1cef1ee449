# XRT has no CMake package, and Debian's xrt.pc is wrong. The vendor's is found through XILINX_XRT.
find_path(XRT_INCLUDE_DIR experimental/xrt_ip.h HINTS $ENV{XILINX_XRT}/include
          PATHS /opt/xilinx/xrt/include PATH_SUFFIXES xrt)
find_library(XRT_LIBRARY xrt_coreutil HINTS $ENV{XILINX_XRT}/lib PATHS /opt/xilinx/xrt/lib)
find_library(UUID_LIBRARY uuid)
if(NOT XRT_INCLUDE_DIR OR NOT XRT_LIBRARY OR NOT UUID_LIBRARY)
  return()
endif()
set(ROCELAB_HAS_XRT ON)

# At run time XRT wants a folder whose lib/ holds its libraries. Debian has none, so one is made.
cmake_path(GET XRT_LIBRARY PARENT_PATH libraries)
cmake_path(GET libraries PARENT_PATH root)
if(NOT libraries STREQUAL ${root}/lib)
  set(root ${PROJECT_BINARY_DIR}/xrt)
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${libraries} ${root}/lib SYMBOLIC)
endif()

add_library(rocelab_xrt INTERFACE)
target_include_directories(rocelab_xrt SYSTEM INTERFACE ${XRT_INCLUDE_DIR})
target_link_libraries(rocelab_xrt INTERFACE ${XRT_LIBRARY} ${UUID_LIBRARY})
target_compile_definitions(rocelab_xrt INTERFACE ROCELAB_XRT_ROOT="${root}")
