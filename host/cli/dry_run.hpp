#pragma once

#include "cli/invocation.hpp"
#include "qualify/campaign.hpp"

namespace rocelab::cli {

/// Prints what a campaign would do, without touching a wire or a host. `notes` say what the command
/// would do besides.
Status report_dry_run(const Campaign& campaign, const BenchTestbed& testbed, Words notes,
                      Invocation& invocation);

}  // namespace rocelab::cli
