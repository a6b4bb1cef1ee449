rocelab_library(connect
  SOURCES control_channel.cpp neighbours.cpp perftest_host.cpp perftest_key.cpp process.cpp
          session.cpp system_clock.cpp testbed.cpp
  PUBLIC rocelab::fpga rocelab::roles
  PRIVATE rocelab_asio Boost::filesystem)
