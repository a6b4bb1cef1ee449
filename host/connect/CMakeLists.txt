rocelab_library(connect
  SOURCES connection_manager.cpp control_channel.cpp endpoint.cpp launch.cpp messenger.cpp
          neighbours.cpp perftest_command.cpp perftest_job.cpp perftest_key.cpp process.cpp
          real_host.cpp reaper.cpp request_refuser.cpp rping.cpp session.cpp switch_signs.cpp
          sysfs.cpp system_clock.cpp testbed.cpp workload.cpp
  PUBLIC rocelab::fpga rocelab::roles
  PRIVATE rocelab_asio Boost::filesystem)
