#pragma once

#include <map>

#include "testbed/host_facts.hpp"
#include "testbed/real/real_host.hpp"

namespace rocelab {

/// Reads a real host's RDMA device information from sysfs, through its `launch` command. Anything
/// unreadable is left out; only an interrupt throws. After one timeout, the host is not asked
/// again.
class Sysfs {
 public:
  explicit Sysfs(HostSettings host) : host_(std::move(host)) {}

  /// The host's settings, with any missing `device` and `gid_index` filled in from the RoCE v2 GID
  /// entry of its address.
  const HostSettings& settings();
  HostFacts facts();

 private:
  /// Lines of text, keyed by the path of their file.
  using Lines = std::multimap<std::string, std::string>;

  /// Runs a command on the host, and returns the lines that it prints.
  Words run(const Words& command);
  /// The lines that match `pattern` in `paths`, searching folders recursively.
  Lines search(const std::string& pattern, const Words& paths);
  /// Sets the host's `device` and `gid_index` from the RoCE v2 GID entry of its IP address.
  void find_address();

  HostSettings host_;
  /// The devices that may be the one under test.
  Words devices_;
  bool gid_searched_ = false;
  bool unresponsive_ = false;
};

/// Whether a name is safe as a command's argument: no shell syntax, and neither a flag nor a path.
bool is_plain_name(std::string_view name);

}  // namespace rocelab
