#pragma once

#include <map>

#include "common/text.hpp"

namespace rocelab::fabric {

struct LldpNeighbour {
  std::string port;
  std::string peer;
  /// Either field may hold the name of the peer's port. By default, lldpd sends a MAC address as
  /// the id.
  std::string peer_port_id;
  std::string peer_port_description;
};

/// A host's name in lower case, without its domain.
std::string short_name(std::string_view host);

/// Reads each node's LLDP neighbours, keyed by its short name. `path` is either one CSV file with
/// the columns node, port, peer and peer_port, or a folder with a file named after each node. Such
/// a file holds the output of `lldpctl` (plain, keyvalue or JSON) or of SONiC's `show lldp table`.
/// Throws InputError.
std::map<std::string, std::vector<LldpNeighbour>> read_lldp(const std::string& path);

}  // namespace rocelab::fabric
