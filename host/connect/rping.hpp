#pragma once

#include "connect/real_host.hpp"

namespace rocelab {

/// A sender runs rping's client, and a receiver its server. Throws InputError for a workload that
/// rping cannot be told.
Words rping_command(const HostSettings& settings, const Workload& workload,
                    const std::string& port);

/// Plays the other end. In each ping the server reads the client's text and writes it back; the
/// client compares the two, and the tester as server checks the text too. Throws RunError if
/// anything fails.
Duration play_rping(const Attachment& attachment, const HostSettings& settings, const Route& route,
                    const Workload& workload);

}  // namespace rocelab
