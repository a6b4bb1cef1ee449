rocelab_tests(sim_tests SOURCES cable_test.cpp)

# The guests are booted once, in a namespace that is this build's own.
string(MD5 build_id ${PROJECT_BINARY_DIR})
string(SUBSTRING ${build_id} 0 8 build_id)
set(lab_namespace rocelab-test-${build_id})
set(lab_folder ${PROJECT_BINARY_DIR}/lab)

foreach(step up down)
  add_test(NAME SoftRoce.lab_${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/lab_fixture ${step})
  set_tests_properties(SoftRoce.lab_${step} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "LAB_NS=${lab_namespace};LAB_DIR=${lab_folder}")
endforeach()
set_tests_properties(SoftRoce.lab_up PROPERTIES FIXTURES_SETUP lab)
set_tests_properties(SoftRoce.lab_down PROPERTIES FIXTURES_CLEANUP lab)

rocelab_tests(lab_tests SOURCES capture_lab_test.cpp connecting_test.cpp dpdk_lab_test.cpp in_line_test.cpp
              real_switch_test.cpp softroce_test.cpp twin_test.cpp
              PROPERTIES FIXTURES_REQUIRED lab RUN_SERIAL ON)
target_compile_definitions(lab_tests PRIVATE LAB_NS="${lab_namespace}" LAB_DIR="${lab_folder}")
