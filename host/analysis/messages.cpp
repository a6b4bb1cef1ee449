#include "analysis/messages.hpp"

namespace rocelab::analysis {
namespace {

constexpr std::uint32_t largest_mtu = 4096;
constexpr std::uint32_t largest_message = 1U << 31;

}  // namespace

Position Messages::take(const Packet& request, Position position, const Moment& now) {
  const OpcodeInfo& opcode = info(request.opcode);
  const bool reads = request.opcode == Opcode::read_request;
  const std::uint32_t length = std::min(request.reth.length, largest_message);
  const Position psns = reads ? packets_in({length}, mtu_.value_or(largest_mtu)) : 1;
  unsized_read_ = reads && !mtu_ ? std::optional(length) : std::nullopt;
  learn_mtu(request);
  last_verb_ = opcode.verb;

  const bool whole = opcode.starts_message || started_;
  if (opcode.starts_message || !started_) started_ = position;
  if (opcode.starts_message && !first_start_) first_start_ = position;
  if (opcode.reth) count(is_write(opcode.verb) ? Verb::write : opcode.verb, length);
  if (!opcode.ends_message) return psns;

  const Position first = started_.value_or(position);
  started_.reset();
  if (!first_start_) first_start_ = position + 1;
  if (is_atomic(opcode.verb)) count(opcode.verb, 8);
  // A SEND does not state its length.
  if (is_send(opcode.verb) && whole && first_start_ <= first) {
    count(Verb::send,
          std::min<std::uint64_t>((position - first) * mtu_.value_or(0) + request.payload_bytes,
                                  largest_message));
  }
  if (service_of(request.opcode) != Service::rc) return psns;
  constexpr std::size_t most_open = 4096;
  if (open_.size() == most_open) open_.pop_front();
  open_.push_back({first, position + psns - 1, now, needs_response(opcode.verb), open_.empty()});
  depth_ = std::max(depth_, static_cast<std::uint32_t>(open_.size()));
  return psns;
}

std::optional<Messages::Open> Messages::close_before(Position limit) {
  std::optional<Open> newest;
  for (; !open_.empty() && open_.front().last < limit; open_.pop_front()) newest = open_.front();
  return newest;
}

void Messages::learn_mtu(const Packet& packet) {
  if (!mtu_ && !ends_message(packet.opcode) && is_mtu(packet.payload_bytes))
    mtu_ = packet.payload_bytes;
}

void Messages::stretch_last_read(Position limit) {
  if (unsized_read_ && !open_.empty()) open_.back().last = limit - 1;
}

std::optional<Position> Messages::mend_last_read() {
  if (!unsized_read_ || !mtu_ || open_.empty()) return {};
  open_.back().last = open_.back().first + packets_in({*unsized_read_}, *mtu_) - 1;
  unsized_read_.reset();
  return open_.back().last + 1;
}

const Messages::Open* Messages::holding(Position position) const {
  const auto found =
      std::ranges::partition_point(open_, [&](const Open& one) { return one.last < position; });
  return found != open_.end() && found->first <= position ? &*found : nullptr;
}

void Messages::count(Verb verb, std::uint64_t size) {
  constexpr std::size_t most_sorts = 16;
  const auto found = std::ranges::find_if(
      sorts_, [&](const Sort& sort) { return sort.verb == verb && sort.size == size; });
  if (found != sorts_.end()) {
    ++found->count;
  } else if (sorts_.size() < most_sorts) {
    sorts_.push_back({verb, size, 1});
  }
}

Position Messages::describe(Flow& flow, Position lowest, Position next) const {
  flow.mtu = mtu_;
  flow.depth = depth_;
  const std::uint32_t mtu = mtu_.value_or(largest_mtu);
  const auto psns = static_cast<std::uint64_t>(std::max<Position>(next - lowest, 1));
  if (sorts_.empty()) {
    // The capture lies within one message.
    flow.verb = is_write(last_verb_) ? Verb::write : is_send(last_verb_) ? Verb::send : last_verb_;
    flow.message_size = {std::min<std::uint64_t>(psns * mtu, largest_message)};
    flow.messages = 1;
    return lowest;
  }
  const Sort most =
      std::ranges::max(sorts_, {}, [](const Sort& sort) { return (sort.size + 1) * sort.count; });
  flow.verb = most.verb;
  flow.message_size = {most.size};
  const Position each = packets_in(flow.message_size, mtu);
  const Position cut_off = first_start_.value_or(lowest) - lowest;
  const Position origin = lowest - (each - cut_off % each) % each;
  flow.messages =
      static_cast<std::uint64_t>(std::max<Position>((next - origin + each - 1) / each, 1));
  return origin;
}

}  // namespace rocelab::analysis
