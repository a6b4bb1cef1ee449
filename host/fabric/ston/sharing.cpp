#include "fabric/ston/sharing.hpp"

#include <algorithm>

namespace rocelab::fabric {
namespace {

constexpr std::uint32_t still_rising = ~0U;
constexpr std::uint32_t not_present = still_rising - 1;

}  // namespace

void Sharing::load_party(std::size_t index, const Party& party) {
  const auto& [flows, weight, absent] = party;
  StretchState* const own = &stretches_[first_stretches_[index]];
  for (std::uint32_t stretch = 1; stretch < flows->stretches().size(); ++stretch)
    own[stretch].rising = static_cast<std::uint32_t>(flows->members()[stretch].size());
  for (std::size_t flow = 0; flow < absent.size(); ++flow) {
    if (absent[flow] == 0) continue;
    tiers_of_[first_flows_[index] + flow] = not_present;
    for (const FlowSet::Stretch stretch : flows->paths()[flow]) --own[stretch].rising;
  }
  own[FlowSet::none].rising = 0;
  for (std::uint32_t stretch = 1; stretch < flows->stretches().size(); ++stretch) {
    const std::uint32_t count = own[stretch].rising;
    if (count == 0) continue;
    for (const Link link : flows->stretches()[stretch]) {
      LinkState& state = links_[link];
      if (state.flows == 0) {
        state.place = static_cast<std::uint32_t>(busy_.size());
        busy_.push_back(link);
      }
      state.flows += count;
      state.weight += count * weight;
    }
  }
}

void Sharing::load(std::span<const Party> parties) {
  first_stretches_.assign(1, 0);
  first_flows_.assign(1, 0);
  for (const Party& party : parties) {
    first_stretches_.push_back(first_stretches_.back() + party.flows->stretches().size());
    first_flows_.push_back(first_flows_.back() + party.flows->paths().size());
  }
  stretches_.assign(first_stretches_.back(), {});
  tiers_of_.assign(first_flows_.back(), still_rising);
  for (const Link link : busy_) links_[link] = {};
  busy_.clear();

  for (std::size_t index = 0; index < parties.size(); ++index) load_party(index, parties[index]);
  stretches_on_.assign(busy_.size(), [&](auto put) {
    for (std::size_t index = 0; index < parties.size(); ++index) {
      const Lists& own = parties[index].flows->stretches();
      for (std::uint32_t stretch = 1; stretch < own.size(); ++stretch) {
        const std::uint32_t number = first_stretches_[index] + stretch;
        if (stretches_[number].rising == 0) continue;
        for (const Link link : own[stretch]) put(links_[link].place, number);
      }
    }
  });
}

const std::vector<Sharing::Tier>& Sharing::share(std::span<const Party> parties) {
  load(parties);
  tiers_.clear();
  heap_.clear();
  for (const Link link : busy_) heap_.emplace_back(1 / links_[link].weight, link);
  const auto later = [](const auto& one, const auto& other) { return one.first > other.first; };
  std::ranges::make_heap(heap_, later);
  // The level at which a link fills only ever rises, so an entry is mended when it comes to the
  // top.
  double level = 0;
  while (!heap_.empty()) {
    std::ranges::pop_heap(heap_, later);
    const auto [noted, link] = heap_.back();
    heap_.pop_back();
    const LinkState& state = links_[link];
    if (state.flows == 0) continue;
    if (const double fills_at = state.left / state.weight; fills_at > noted * (1 + 1e-12)) {
      heap_.emplace_back(fills_at, link);
      std::ranges::push_heap(heap_, later);
    } else {
      level = std::max(level, noted);
      saturate(link, level, parties);
    }
  }
  return tiers_;
}

void Sharing::saturate(Link link, double level, std::span<const Party> parties) {
  std::span<const std::uint32_t> stretches = stretches_on_[links_[link].place];
  while (!stretches.empty()) {
    const auto next = std::ranges::upper_bound(first_stretches_, stretches.front());
    const auto party = static_cast<std::uint32_t>(next - first_stretches_.begin() - 1);
    const auto count =
        static_cast<std::size_t>(std::ranges::lower_bound(stretches, *next) - stretches.begin());
    const FlowSet& flows = *parties[party].flows;
    if (const std::uint32_t held = hold(party, flows, stretches.first(count)); held > 0)
      tiers_.push_back({level, link, party, held});
    stretches = stretches.subspan(count);

    for (const std::uint32_t stretch : touched_) {
      StretchState& state = stretches_[first_stretches_[party] + stretch];
      const double weight = state.just_held * parties[party].weight;
      for (const Link other : flows.stretches()[stretch]) {
        LinkState& freed = links_[other];
        freed.left -= weight * level;
        freed.weight -= weight;
        freed.flows -= state.just_held;
      }
      state = {stretch == FlowSet::none ? 0 : state.rising - state.just_held, 0};
    }
    touched_.clear();
  }
}

std::uint32_t Sharing::hold(std::uint32_t party, const FlowSet& flows,
                            std::span<const std::uint32_t> stretches) {
  const std::uint32_t first = first_stretches_[party];
  StretchState* const own = &stretches_[first];
  std::uint32_t* const tiers_of = &tiers_of_[first_flows_[party]];
  const auto tier = static_cast<std::uint32_t>(tiers_.size());
  std::uint32_t held = 0;
  for (const std::uint32_t number : stretches) {
    if (stretches_[number].rising == stretches_[number].just_held) continue;
    for (const std::uint32_t flow : flows.members()[number - first]) {
      if (tiers_of[flow] != still_rising) continue;
      tiers_of[flow] = tier;
      ++held;
      for (const FlowSet::Stretch stretch : flows.paths()[flow]) {
        if (own[stretch].just_held++ == 0) touched_.push_back(stretch);
      }
    }
  }
  return held;
}

}  // namespace rocelab::fabric
