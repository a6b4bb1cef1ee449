#include "fabric/ston/as_topology.hpp"

namespace rocelab::fabric {

Hardware parse_hardware(const Words& numbers) {
  const Torus torus = numbers.size() > 1 ? Torus::parse(numbers[1]) : Torus(8, 8);
  return {parse_count(numbers[0], 1, Hardware::max_supernodes), torus,
          numbers.size() > 2 ? parse_count(numbers[2], 1, Hardware::max_ports)
                             : std::min(16U, torus.gpus())};
}

Blueprint blueprint_of(const Hardware& hardware, const Wiring& wiring, const LinkSpec& spec) {
  Blueprint blueprint{.gpus_relay = true};
  blueprint.add_nodes(NodeKind::gpu, "gpu", hardware.gpus());
  for (Link link = 0; link < hardware.links(); ++link) {
    const Supernode supernode = link / hardware.supernode_links();
    const Link local_link = link % hardware.supernode_links();
    if (!hardware.is_optical(link)) {
      // Even links go in the +x or +y direction, which covers each torus cable once.
      if (local_link % 2 == 0) blueprint.join(hardware.start_of(link), hardware.end_of(link), spec);
      continue;
    }
    const Ocs ocs = local_link - hardware.torus().links();
    const Supernode peer = wiring.peer(supernode, ocs);
    if (peer == Wiring::no_peer || peer < supernode) continue;
    blueprint.join(hardware.gpu_at(supernode, ocs), hardware.gpu_at(peer, ocs), spec);
    blueprint.cables.back().through_ocs = true;
  }
  return blueprint;
}

}  // namespace rocelab::fabric
