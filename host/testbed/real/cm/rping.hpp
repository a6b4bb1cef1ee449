#pragma once

#include "testbed/real/real_host.hpp"

namespace rocelab {

/// The command for the host: rping's client for a sender, and its server for a receiver. Throws
/// InputError for a workload that rping cannot express.
Words rping_command(const HostSettings& settings, const Workload& workload,
                    const std::string& port);

/// Plays the other end of rping, and returns how long the pings took. In each ping the server READs
/// the client's text and WRITEs it back. The tester checks the text in either role. Throws RunError
/// if anything fails.
Duration play_rping(const Attachment& attachment, const HostSettings& settings, const Route& route,
                    const Workload& workload);

}  // namespace rocelab
