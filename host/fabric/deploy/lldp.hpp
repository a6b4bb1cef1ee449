#pragma once

#include <map>

#include "base/text.hpp"

namespace rocelab::fabric {

struct LldpNeighbour {
  std::string port;
  std::string peer;
  /// Either may be the name of the peer's port. lldpd's id is a MAC address by default.
  std::string peer_port_id;
  std::string peer_port_description;
};

/// A host's name in lower case, without its domain.
std::string short_name(std::string_view host);

/// By each node's short name. `path` is a folder with a file named after each node, as written by
/// `lldpctl` in its plain, keyvalue or JSON form, or by SONiC's `show lldp table`; or one CSV with
/// node, port, peer and peer_port. Throws InputError.
std::map<std::string, std::vector<LldpNeighbour>> read_lldp(const std::string& path);

}  // namespace rocelab::fabric
