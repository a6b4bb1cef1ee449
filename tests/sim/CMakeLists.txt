rocelab_tests(cable LIBRARIES rocelab::port_bench)
add_subdirectory(designs)

# The tests of this folder run in Soft-RoCE labs, which are booted once. Each lab is a network namespace
# whose name is this build's own prefix and the lab's number. A test has its lab to itself.
string(MD5 build_id ${PROJECT_BINARY_DIR})
string(SUBSTRING ${build_id} 0 8 build_id)
set(lab_prefix rocelab-test-${build_id}-)
set(lab_folder ${PROJECT_BINARY_DIR}/lab)

foreach(step up down)
  add_test(NAME SoftRoce.lab_${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/lab_fixture ${step}
                                             ${lab_folder} ${lab_prefix} ${ROCELAB_LABS})
  set_tests_properties(SoftRoce.lab_${step} PROPERTIES SKIP_RETURN_CODE 77 LABELS sim)
endforeach()
set_tests_properties(SoftRoce.lab_up PROPERTIES FIXTURES_SETUP lab)
set_tests_properties(SoftRoce.lab_down PROPERTIES FIXTURES_CLEANUP lab)

rocelab_test_program(. rocelab::analysis rocelab::dpdk rocelab::program rocelab::real_hosts)
target_compile_definitions(sim_tests PRIVATE LAB_PREFIX="${lab_prefix}" LAB_DIR="${lab_folder}")

# These judge times or rates, or poll, so they run one at a time and each keeps a core free.
set(timed DpdkLab.* LinuxSwitch.Shows* SoftRoce.ShowsGoBackN* SoftRoceCaptures.AreTaken* SoftRoceTwin.*)
list(JOIN timed : timed)
rocelab_add_tests(. ${timed} FIXTURES_REQUIRED lab RESOURCE_GROUPS labs:1,cores:1
                  RESOURCE_LOCK polling_core COST 200)
rocelab_add_tests(. -${timed} FIXTURES_REQUIRED lab RESOURCE_GROUPS labs:1 COST 100)
