rocelab_library(bench
  SOURCES bench_file.cpp bench_rig.cpp bench_testbed.cpp calibration.cpp card_tester.cpp twins.cpp
          device_file.cpp doctor.cpp dpdk_doctor.cpp dpdk_tester.cpp mirror.cpp tester.cpp
  PUBLIC rocelab::config rocelab::diagnosis rocelab::probes rocelab::sim)
if(ROCELAB_HAS_RTL)
  target_link_libraries(rocelab_bench PRIVATE rocelab::card)
  target_compile_definitions(rocelab_bench PRIVATE ROCELAB_HAS_RTL)
endif()
