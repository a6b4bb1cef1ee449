# The probes link the testbed library, so it must not link the transport or the models.
rocelab_library(testbed PUBLIC rocelab::engine rocelab::traits)
rocelab_library(endpoint FILES endpoint/*.?pp PUBLIC rocelab::models rocelab::testbed)
rocelab_library(real_hosts FILES real/*.?pp real/*/*.?pp
  PUBLIC rocelab::fpga rocelab::testbed
  PRIVATE rocelab::models rocelab_asio Boost::filesystem)
