rocelab_tests(host_tests SOURCES
  base/files_test.cpp
  bench/bench_file_test.cpp
  cli/card_test.cpp
  cli/commands_test.cpp
  cli/errors_test.cpp
  connect/perftest_key_test.cpp
  diagnosis/verdict_test.cpp
  roles/dcqcn_test.cpp
  roles/requester_test.cpp
  roles/responder_qp_test.cpp
  roles/transport_test.cpp
  wire/crc_test.cpp
  wire/frame_test.cpp
  wire/units_test.cpp)

rocelab_tests(user_tests SOURCES cli/users_test.cpp)

rocelab_tests(probe_tests SOURCES
  probes/in_place_test.cpp
  probes/probe_test.cpp
  probes/sender_test.cpp)

rocelab_tests(switch_tests SOURCES probes/switch_curve_test.cpp probes/switch_test.cpp)

rocelab_tests(scenario_tests SOURCES
  scenario/congestion_test.cpp
  scenario/events_test.cpp
  scenario/plan_test.cpp
  scenario/scenario_test.cpp
  scenario/validity_test.cpp)

rocelab_tests(receiver_tests SOURCES probes/receiver_test.cpp scenario/faulty_receiver_test.cpp)

rocelab_tests(port_tests SOURCES
  port/driver_test.cpp
  port/equivalence_test.cpp
  port/forwarding_test.cpp
  port/frames_test.cpp
  port/line_rate_test.cpp
  port/pacing_test.cpp
  port/pauses_test.cpp
  port/random_commands.cpp
  port/reflexes_test.cpp
  port/rules_test.cpp
  port/services_test.cpp
  port/statistics_test.cpp
  port/trains_test.cpp
  port/verbs_test.cpp)

rocelab_tests(dpdk_tests SOURCES
  ../support/allocations.cpp
  port/dpdk/core_test.cpp
  port/dpdk/late_core_test.cpp
  port/dpdk/machine_test.cpp
  port/dpdk/pacer_test.cpp
  port/dpdk/prebuilt_test.cpp
  port/random_commands.cpp)

rocelab_tests(sysfs_tests SOURCES connect/switch_signs_test.cpp connect/sysfs_test.cpp)

rocelab_tests(sweep_tests SOURCES sweep/axis_test.cpp sweep/crew_test.cpp sweep/sweep_test.cpp
              LIBRARIES rocelab::sweep)
if(ROCELAB_HAS_MPI)
  target_compile_definitions(sweep_tests PRIVATE ROCELAB_MPIRUN="${MPIEXEC_EXECUTABLE}")
endif()

rocelab_tests(qualify_tests SOURCES
  qualify/compare_test.cpp
  qualify/qualify_test.cpp
  qualify/resume_test.cpp)

rocelab_tests(diagnosis_tests SOURCES diagnosis/explanation_test.cpp)

rocelab_tests(capture_tests SOURCES
  analysis/capture_faults_test.cpp
  analysis/findings_test.cpp
  analysis/known_captures_test.cpp
  capture/dissect_test.cpp
  capture/mirror_test.cpp
  capture/reader_test.cpp
  reproduce/reproduce_test.cpp)

rocelab_tests(topology_tests SOURCES
  fabric/deploy_test.cpp
  fabric/failures_test.cpp
  fabric/formats_test.cpp
  fabric/planning_test.cpp
  fabric/routing_test.cpp
  fabric/topologies_test.cpp)

rocelab_tests(fabric_tests SOURCES
  fabric/flows_test.cpp
  fabric/job_file_test.cpp
  fabric/plan_test.cpp
  fabric/ston_test.cpp
  LIBRARIES simgrid_oracle)
