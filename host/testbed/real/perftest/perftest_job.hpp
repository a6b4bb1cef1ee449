#pragma once

#include "testbed/real/real_host.hpp"

namespace rocelab {

/// Starts a job that runs one perftest process and plays its peer. `route` leads to the host. The
/// first two arguments must outlive the job.
std::unique_ptr<Job> start_perftest(const Attachment& attachment, const HostSettings& settings,
                                    const Route& route, const Workload& workload);

}  // namespace rocelab
