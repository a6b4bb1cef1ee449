include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/rocelab)
install(TARGETS rocelab rocelab_design_api EXPORT rocelab)
install(EXPORT rocelab NAMESPACE rocelab:: FILE rocelabTargets.cmake DESTINATION ${package_folder})
configure_package_config_file(cmake/rocelabConfig.cmake.in rocelabConfig.cmake
                              INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(rocelabConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rocelabConfig.cmake ${PROJECT_BINARY_DIR}/rocelabConfigVersion.cmake
              cmake/AddDesign.cmake DESTINATION ${package_folder})
install(DIRECTORY include/rocelab TYPE INCLUDE)

# The program has these inside it too, so it can be moved alone.
install(DIRECTORY examples profiles templates DESTINATION ${CMAKE_INSTALL_DATADIR}/rocelab
        PATTERN build EXCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(IS_SYMLINK ${PROJECT_BINARY_DIR}/xrt/lib)
  install(FILES ${PROJECT_BINARY_DIR}/xrt/lib DESTINATION lib/rocelab/xrt)
endif()

# Both come from the commands' own declarations.
add_custom_command(OUTPUT rocelab.1 rocelab.bash
                   COMMAND rocelab manual > rocelab.1 COMMAND rocelab completion > rocelab.bash
                   DEPENDS rocelab)
add_custom_target(rocelab_manual ALL DEPENDS rocelab.1 rocelab.bash)
install(FILES ${PROJECT_BINARY_DIR}/rocelab.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/rocelab.bash RENAME rocelab
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The rocelab project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Tester for RoCEv2 networks")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "It measures a sending NIC, a switch and a receiving NIC one at a time,\nand names the one at fault. It also plans AI fabrics.")
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "verilator, cmake, g++, bash-completion, dpdk")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
include(CPack)
