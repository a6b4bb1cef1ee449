include(${PROJECT_SOURCE_DIR}/cmake/AddDesign.cmake)
foreach(device nic switch)
  file(GLOB sources CONFIGURE_DEPENDS ${device}/*.cpp)
  rocelab_add_design(independent_${device} SOURCES ${sources})
  # Unlike the other tests' code, a device runs for millions of cycles.
  target_compile_options(independent_${device} PRIVATE -O2)
  set_target_properties(independent_${device} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  rocelab_warnings(independent_${device})
endforeach()
target_link_libraries(independent_nic PRIVATE PkgConfig::ISAL)

# rocelab_python_test runs a script, and these are unittest modules.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(module IN LISTS modules)
  string(REGEX REPLACE "^test_(.*)[.]py$" "IndependentDevices.\\1" name ${module})
  add_test(NAME ${name} COMMAND python3 -B -m unittest ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS devices RESOURCE_GROUPS cores:1 COST 100
    ENVIRONMENT "ROCELAB=$<TARGET_FILE:rocelab>;DESIGNS=${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
