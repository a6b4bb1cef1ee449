#include "fabric/ston/hardware.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace rocelab::fabric {

Hardware::Hardware(std::uint32_t supernodes, const Torus& torus, std::uint32_t ports)
    : supernodes_(supernodes), torus_(torus), ports_(ports) {
  const unsigned side = torus.width();
  if (side != torus.height() || side > longest_side) {
    throw InputError(
        "a supernode is a square torus of up to {0}x{0}, and this is {1}x{2}; use one such as 8x8",
        longest_side, side, torus.height());
  }
  if (supernodes < 1 || supernodes > most_supernodes)
    throw InputError("{} supernodes will not do; use 1 to {}", supernodes, most_supernodes);
  if (ports < 1 || ports > std::min(most_ports, gpus_each())) {
    throw InputError("{} optical ports will not do; use 1 to {}, since a GPU has one at most",
                     ports, std::min(most_ports, gpus_each()));
  }
  broken_.resize(gpus());
  // Each row is shifted by one more, so that the ports fall in all columns.
  for (Ocs ocs = 0; ocs < ports; ++ocs) {
    const unsigned place = ocs * gpus_each() / ports;
    port_places_.push_back(place / side * side + (place + place / side) % side);
  }
  std::vector<Link> links;
  for (Gpu from = 0; from < gpus_each(); ++from) {
    for (Gpu to = 0; to < gpus_each(); ++to) {
      links.clear();
      torus.route(from, to, links);
      legs_.add(links);
    }
  }
}

std::map<Gpu, Link> Hardware::search(Gpu from) const {
  std::map<Gpu, Link> came_by{{from, 0}};
  std::vector<Gpu> reached{from};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Link first =
        supernode_of(from) * links_each() + reached[next] % gpus_each() * Torus::directions;
    for (Link link = first; link < first + Torus::directions; ++link) {
      if (!failed_gpus_.contains(end_of(link)) && came_by.emplace(end_of(link), link).second)
        reached.push_back(end_of(link));
    }
  }
  return came_by;
}

void Hardware::set_failed(Gpu gpu, bool failed) {
  if (failed)
    failed_gpus_.insert(gpu);
  else
    failed_gpus_.erase(gpu);
  const Gpu first = supernode_of(gpu) * gpus_each();
  std::map<Gpu, Link> greatest;
  for (Gpu seed = first; seed < first + gpus_each(); ++seed) {
    if (failed_gpus_.contains(seed) || greatest.contains(seed)) continue;
    if (std::map<Gpu, Link> part = search(seed); part.size() > greatest.size())
      greatest = std::move(part);
  }
  for (Gpu each = first; each < first + gpus_each(); ++each)
    broken_[each] = greatest.contains(each) ? 0 : 1;
}

void Hardware::set_failed(Supernode supernode, Ocs ocs, bool failed) {
  if (failed)
    failed_ports_.emplace(supernode, ocs);
  else
    failed_ports_.erase({supernode, ocs});
}

bool Hardware::add_leg(Gpu from, Gpu to, std::vector<Link>& links) const {
  const std::size_t start = links.size();
  const Link base = supernode_of(from) * links_each();
  for (const Link link : legs_[from % gpus_each() * gpus_each() + to % gpus_each()])
    links.push_back(base + link);
  const auto is_sound = [&](Link link) { return works(end_of(link)); };
  if (failed_gpus_.empty() || std::ranges::all_of(std::span(links).subspan(start), is_sound))
    return false;

  links.resize(start);
  const std::map<Gpu, Link> came_by = search(from);
  for (Gpu at = to; at != from; at = start_of(links.back())) links.push_back(came_by.at(at));
  std::ranges::reverse(std::span(links).subspan(start));
  return true;
}

}  // namespace rocelab::fabric
