#pragma once

#include <set>

#include "fabric/deploy/plan.hpp"

namespace rocelab::fabric {

/// One way in which the network is not as planned.
struct Mismatch {
  /// "setting", "missing-setting", "extra-setting", "swapped-cables", "wrong-cable" or
  /// "missing-cable".
  std::string kind;
  std::string node;
  /// A file, or a port.
  std::string where;
  std::string planned;
  std::string found;
  std::string cure;
};

struct Check {
  std::uint64_t files = 0;
  std::uint64_t cables = 0;
  std::vector<Mismatch> mismatches;
  /// Files that were not there, and cables of which neither end has a table.
  Words unchecked;
};

/// Both look only at the `nodes`, and throw InputError.
/// `folder` has a folder for each node, with the files that were deployed or that it now shows.
void check_configs(const Deployment& deployment, const std::set<std::string>& nodes,
                   const std::string& folder, Check& check);
/// `path` is a folder with a file for each node, or one CSV for all.
void check_cables(const Deployment& deployment, const std::set<std::string>& nodes,
                  const std::string& path, Check& check);

}  // namespace rocelab::fabric
