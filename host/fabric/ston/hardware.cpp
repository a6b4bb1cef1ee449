#include "fabric/ston/hardware.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace rocelab::fabric {

Hardware::Hardware(std::uint32_t supernodes, const Torus& torus, std::uint32_t ports)
    : supernodes_(supernodes), torus_(torus), ports_(ports) {
  const unsigned side = torus.width();
  if (side != torus.height() || side > max_side) {
    throw InputError(
        "a supernode is a square torus of up to {0}x{0}, and this is {1}x{2}; use one such as 8x8",
        max_side, side, torus.height());
  }
  if (supernodes < 1 || supernodes > max_supernodes)
    throw InputError("{} supernodes is out of range; use 1 to {}", supernodes, max_supernodes);
  if (ports < 1 || ports > std::min(max_ports, supernode_gpus())) {
    throw InputError("{} optical ports is out of range; use 1 to {}, at most one per GPU", ports,
                     std::min(max_ports, supernode_gpus()));
  }
  unusable_.resize(gpus());
  // Space the ports evenly, and shift row y by y positions so that they fall in different columns.
  for (Ocs ocs = 0; ocs < ports; ++ocs) {
    const unsigned position = ocs * supernode_gpus() / ports;
    port_gpus_.push_back(position / side * side + (position + position / side) % side);
    for (Supernode supernode = 0; supernode < supernodes; ++supernode)
      all_ports_.emplace_back(supernode, ocs);
  }
  std::vector<Link> links;
  for (Gpu from = 0; from < supernode_gpus(); ++from) {
    for (Gpu to = 0; to < supernode_gpus(); ++to) {
      links.clear();
      torus.route(from, to, links);
      torus_routes_.add(links);
    }
  }
}

std::map<Gpu, Link> Hardware::search(Gpu from) const {
  std::map<Gpu, Link> arrival_links{{from, 0}};
  std::vector<Gpu> reached{from};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Link first_link = supernode_of(from) * supernode_links() +
                            reached[next] % supernode_gpus() * Torus::directions;
    for (Link link = first_link; link < first_link + Torus::directions; ++link) {
      if (!failed_gpus_.contains(end_of(link)) && arrival_links.emplace(end_of(link), link).second)
        reached.push_back(end_of(link));
    }
  }
  return arrival_links;
}

void Hardware::set_failed(Gpu gpu, bool failed) {
  if (failed)
    failed_gpus_.insert(gpu);
  else
    failed_gpus_.erase(gpu);
  // Only the largest connected part of the torus stays usable.
  const Gpu first_gpu = supernode_of(gpu) * supernode_gpus();
  std::map<Gpu, Link> largest_part;
  for (Gpu start_gpu = first_gpu; start_gpu < first_gpu + supernode_gpus(); ++start_gpu) {
    if (failed_gpus_.contains(start_gpu) || largest_part.contains(start_gpu)) continue;
    if (std::map<Gpu, Link> part = search(start_gpu); part.size() > largest_part.size())
      largest_part = std::move(part);
  }
  for (Gpu member = first_gpu; member < first_gpu + supernode_gpus(); ++member)
    unusable_[member] = largest_part.contains(member) ? 0 : 1;
}

void Hardware::set_failed(Supernode supernode, Ocs ocs, bool failed) {
  if (failed)
    failed_ports_.emplace(supernode, ocs);
  else
    failed_ports_.erase({supernode, ocs});
}

bool Hardware::add_torus_path(Gpu from, Gpu to, std::vector<Link>& links) const {
  const std::size_t old_size = links.size();
  const Link base = supernode_of(from) * supernode_links();
  for (const Link link :
       torus_routes_[from % supernode_gpus() * supernode_gpus() + to % supernode_gpus()])
    links.push_back(base + link);
  const auto is_usable = [&](Link link) { return works(end_of(link)); };
  if (failed_gpus_.empty() || std::ranges::all_of(std::span(links).subspan(old_size), is_usable))
    return false;

  links.resize(old_size);
  const std::map<Gpu, Link> arrival_links = search(from);
  for (Gpu at = to; at != from; at = start_of(links.back())) links.push_back(arrival_links.at(at));
  std::ranges::reverse(std::span(links).subspan(old_size));
  return true;
}

}  // namespace rocelab::fabric
