# All of the public API.
add_library(rocelab_design_api INTERFACE)
add_library(rocelab::design ALIAS rocelab_design_api)
set_target_properties(rocelab_design_api PROPERTIES EXPORT_NAME design)
target_compile_features(rocelab_design_api INTERFACE cxx_std_17)
target_include_directories(rocelab_design_api INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
