#pragma once

#include "testbed/real/real_host.hpp"

namespace rocelab {

/// Whether the host runs perftest's client. The client is normally the sender, but in ib_write_lat
/// the server sends first.
bool is_perftest_client(const Workload& workload);

/// The perftest command line for a workload. Throws InputError if perftest cannot express it.
Words perftest_command(const HostSettings& settings, const Workload& workload,
                       const std::string& port);

}  // namespace rocelab
