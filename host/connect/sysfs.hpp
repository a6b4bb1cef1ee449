#pragma once

#include <map>

#include "connect/host_facts.hpp"
#include "connect/real_host.hpp"

namespace rocelab {

/// A real host's RDMA devices, read through its `launch`. What cannot be read is left out: only an
/// interrupt throws. A host that once fails to answer in time is not asked again.
class Sysfs {
 public:
  explicit Sysfs(HostSettings host) : host_(std::move(host)) {}

  /// The host's settings, with `device` and `gid_index`, where they are open, set to the RoCE v2
  /// entry of its address.
  const HostSettings& completed();
  HostFacts facts();

 private:
  /// Each line, under its file's path.
  using Lines = std::multimap<std::string, std::string>;

  /// The lines that a command prints.
  Words ask(const Words& command);
  /// The lines that match in these files, and in the files under these folders.
  Lines search(const std::string& pattern, const Words& paths);
  void find_address();

  HostSettings host_;
  /// Those that may be the one under test.
  Words devices_;
  bool searched_ = false;
  bool silent_ = false;
};

/// Whether a name means nothing to a shell, and is no flag and no path.
bool is_plain_name(std::string_view name);

}  // namespace rocelab
