#pragma once

#include "connect/real_host.hpp"

namespace rocelab {

/// One perftest process, and the other half of its exchange. `route` leads to the host. The first
/// two arguments must outlive the job.
std::unique_ptr<Job> start_perftest(const Attachment& attachment, const HostSettings& settings,
                                    const Route& route, const Workload& workload);

}  // namespace rocelab
