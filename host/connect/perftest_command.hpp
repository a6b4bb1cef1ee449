#pragma once

#include "connect/real_host.hpp"

namespace rocelab {

/// Whether the host is perftest's client. That is the sender, but in ib_write_lat the server goes
/// first.
bool is_perftest_client(const Workload& workload);

/// Throws InputError for a workload that perftest cannot be told.
Words perftest_command(const HostSettings& settings, const Workload& workload,
                       const std::string& port);

}  // namespace rocelab
