#include "fabric/routing/buffer_waits.hpp"

#include <algorithm>

namespace rocelab::fabric {

BufferWaits::BufferWaits(const Topology& topology)
    : topology_(topology), link_rows_(topology.links()), node_rows_(topology.nodes()) {
  std::size_t words = 0;
  for (Link link = 0; link < topology.links(); ++link)
    link_rows_[link] = std::exchange(words, words + words_at(topology.end_of(link)));
  for (Node node = 0; node < topology.nodes(); ++node)
    node_rows_[node] = std::exchange(words, words + words_at(node));
  bits_.resize(words);
}

void BufferWaits::add(const Funnel& funnel) {
  for (const Node node : funnel.nodes()) {
    std::uint64_t* const own = bits_.data() + node_rows_[node];
    for (std::size_t word = words_at(node); word-- > 0;) own[word] = 0;
    for (const Funnel::Step& step : funnel.steps(node)) {
      const std::uint32_t port = topology_.port_of(step.link);
      own[port / 64] |= std::uint64_t{1} << port % 64;
      for (std::size_t word = words_at(step.to); word-- > 0;)
        bits_[link_rows_[step.link] + word] |= bits_[node_rows_[step.to] + word];
    }
  }
}

std::vector<Link> BufferWaits::awaited_by(Link link) const {
  std::vector<Link> awaited;
  for (const Link next : topology_.exits(topology_.end_of(link))) {
    const std::uint32_t port = topology_.port_of(next);
    if ((bits_[link_rows_[link] + port / 64] >> port % 64 & 1) != 0) awaited.push_back(next);
  }
  return awaited;
}

std::vector<Link> BufferWaits::cycle() const {
  // A link from which every wait ends is peeled off. Each that is left waits for another that is.
  std::vector<std::uint32_t> open(topology_.links());
  std::vector<Link> peeled;
  for (Link link = 0; link < topology_.links(); ++link) {
    open[link] = static_cast<std::uint32_t>(awaited_by(link).size());
    if (open[link] == 0) peeled.push_back(link);
  }
  for (std::size_t next = 0; next < peeled.size(); ++next) {
    const std::uint32_t port = topology_.port_of(peeled[next]);
    for (const Link back : topology_.exits(topology_.start_of(peeled[next]))) {
      const bool waits = (bits_[link_rows_[back ^ 1] + port / 64] >> port % 64 & 1) != 0;
      if (waits && --open[back ^ 1] == 0) peeled.push_back(back ^ 1);
    }
  }
  if (peeled.size() == open.size()) return {};

  // A walk among those comes round to a link on a cycle. The shortest through it reads best.
  const auto is_left = [&](Link link) { return open[link] > 0; };
  auto start = static_cast<Link>(std::ranges::max_element(open) - open.begin());
  for (std::vector<bool> passed(open.size()); !passed[start];) {
    passed[start] = true;
    const std::vector<Link> awaited = awaited_by(start);
    start = *std::ranges::find_if(awaited, is_left);
  }
  std::vector<std::optional<Link>> before(open.size());
  std::vector<Link> queue{start};
  for (std::size_t next = 0; !before[start]; ++next) {
    for (const Link link : awaited_by(queue[next])) {
      if (!before[link]) before[queue.emplace_back(link)] = queue[next];
    }
  }
  std::vector<Link> cycle;
  for (Link link = start; cycle.empty() || link != start;)
    link = cycle.emplace_back(before[link].value_or(start));
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace rocelab::fabric
