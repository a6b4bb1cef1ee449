#pragma once

#include <set>

#include "fabric/deploy/plan.hpp"

namespace rocelab::fabric {

/// One difference between the real network and the deployment plan.
struct Mismatch {
  /// "setting", "missing-setting", "extra-setting", "swapped-cables", "wrong-cable" or
  /// "missing-cable".
  std::string kind;
  std::string node;
  /// The configuration file or the port concerned.
  std::string where;
  std::string planned;
  std::string found;
  /// The action that corrects the mismatch.
  std::string cure;
};

/// The findings of the checks, and how many files and cables they covered.
struct CheckReport {
  std::uint64_t files = 0;
  std::uint64_t cables = 0;
  std::vector<Mismatch> mismatches;
  /// The items that could not be checked: missing files, and cables with no LLDP table at either
  /// end.
  Words unchecked;
};

/// Compares the configurations of `nodes` with the plan, and adds the findings to `check`. `folder`
/// has a subfolder for each node, with its deployed or running configuration. Throws InputError.
void check_configs(const Deployment& deployment, const std::set<std::string>& nodes,
                   const std::string& folder, CheckReport& check);
/// Compares the LLDP neighbours of `nodes` with the plan, and adds the findings to `check`. `path`
/// is as for `read_lldp`. Throws InputError.
void check_cables(const Deployment& deployment, const std::set<std::string>& nodes,
                  const std::string& path, CheckReport& check);

}  // namespace rocelab::fabric
