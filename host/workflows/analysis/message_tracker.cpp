#include "workflows/analysis/message_tracker.hpp"

#include <bit>
#include <numeric>

namespace rocelab::analysis {
namespace {

constexpr std::uint32_t largest_mtu = 4096;
constexpr std::uint32_t largest_message = 1U << 31;

}  // namespace

Position MessageTracker::take(const Packet& request, Position position, const FrameTime& now) {
  const OpcodeInfo& opcode = info(request.opcode);
  const bool is_read = request.opcode == Opcode::read_request;
  const std::uint32_t length = std::min(request.reth.length, largest_message);
  const Position psns = is_read ? packets_in({length}, mtu_.value_or(largest_mtu)) : 1;
  unsized_read_bytes_ =
      is_read && !mtu_ && length > min_mtu_ ? std::optional(length) : std::nullopt;
  // An atomic takes one PSN and has one response, like an empty READ.
  if (needs_response(opcode.verb)) last_read_ = {position, Bytes{length}};
  has_other_verbs_ = has_other_verbs_ || !needs_response(opcode.verb);
  learn_mtu(request);
  last_verb_ = opcode.verb;

  if (opcode.starts_message) follows_gap_ = false;
  const bool start_was_seen = opcode.starts_message || (message_start_ && !follows_gap_);
  if (opcode.starts_message || !message_start_) message_start_ = position;
  if (opcode.starts_message && !first_boundary_) first_boundary_ = position;
  if (opcode.reth) count(is_write(opcode.verb) ? Verb::write : opcode.verb, length);
  if (!opcode.ends_message) return psns;

  const Position first = message_start_.value_or(position);
  message_start_.reset();
  if (!first_boundary_) first_boundary_ = position + 1;
  if (is_atomic(opcode.verb)) count(opcode.verb, 8);
  if (is_send(opcode.verb)) {
    if (last_send_end_) send_period_ = std::gcd(send_period_, position - last_send_end_->first);
    last_send_end_ = {position, request.payload_bytes};
  }
  // A SEND has no length field, so add up its packets: a full MTU for each but the last.
  if (is_send(opcode.verb) && start_was_seen && first_boundary_ <= first) {
    count(Verb::send,
          std::min<std::uint64_t>((position - first) * mtu_.value_or(0) + request.payload_bytes,
                                  largest_message));
  }
  if (service_of(request.opcode) != Service::rc) return psns;
  constexpr std::size_t max_open = 4096;
  if (open_.size() == max_open) open_.pop_front();
  open_.push_back({first, position + psns - 1, now, needs_response(opcode.verb), open_.empty()});
  max_depth_ = std::max(max_depth_, static_cast<std::uint32_t>(open_.size()));
  return psns;
}

std::optional<MessageTracker::Outstanding> MessageTracker::close_before(Position limit) {
  std::optional<Outstanding> newest;
  for (; !open_.empty() && open_.front().last < limit; open_.pop_front()) newest = open_.front();
  return newest;
}

void MessageTracker::learn_mtu(const Packet& packet) {
  if (mtu_) return;
  min_mtu_ = std::max(min_mtu_, std::bit_ceil<std::uint32_t>(packet.payload_bytes));
  if (!ends_message(packet.opcode) && is_mtu(packet.payload_bytes)) mtu_ = packet.payload_bytes;
}

std::uint64_t MessageTracker::reads_starting_in(Position from, Position to) const {
  if (!last_read_) return 0;
  const auto& [anchor, length] = *last_read_;
  const Position psns = packets_in(length, mtu_.value_or(largest_mtu));
  const Position first_start = from + ((anchor - from) % psns + psns) % psns;
  return first_start < to ? static_cast<std::uint64_t>((to - first_start - 1) / psns + 1) : 0;
}

void MessageTracker::stretch_last_read(Position limit) {
  if (!unsized_read_bytes_ || open_.empty()) return;
  open_.back().last = limit - 1;
  unsized_read_psns_ = std::gcd(unsized_read_psns_, limit - open_.back().first);
}

std::optional<Position> MessageTracker::resize_last_read() {
  if (!unsized_read_bytes_ || !mtu_ || open_.empty()) return {};
  open_.back().last = open_.back().first + packets_in({*unsized_read_bytes_}, *mtu_) - 1;
  unsized_read_bytes_.reset();
  return open_.back().last + 1;
}

const MessageTracker::Outstanding* MessageTracker::holding(Position position) const {
  const auto found = std::ranges::partition_point(
      open_, [&](const Outstanding& one) { return one.last < position; });
  return found != open_.end() && found->first <= position ? &*found : nullptr;
}

void MessageTracker::count(Verb verb, std::uint64_t size) {
  constexpr std::size_t max_sizes = 16;
  const auto found = std::ranges::find_if(size_counts_, [&](const SizeCount& entry) {
    return entry.verb == verb && entry.size == size;
  });
  if (found != size_counts_.end()) {
    ++found->count;
  } else if (size_counts_.size() < max_sizes) {
    size_counts_.push_back({verb, size, 1});
  }
}

Position MessageTracker::describe(Flow& flow, Position lowest, Position next) const {
  flow.mtu = mtu_;
  flow.depth = max_depth_;
  const std::uint32_t mtu = mtu_.value_or(largest_mtu);
  const auto psns = static_cast<std::uint64_t>(std::max<Position>(next - lowest, 1));
  if (size_counts_.empty() && send_period_ == 0) {
    // The capture lies within one message.
    flow.verb = is_write(last_verb_) ? Verb::write : is_send(last_verb_) ? Verb::send : last_verb_;
    flow.message_size = {std::min<std::uint64_t>(psns * mtu, largest_message)};
    flow.messages = 1;
    return lowest;
  }
  // If no SEND was seen whole and in order, the distances between their last packets give their
  // size.
  const std::uint64_t send_size = static_cast<std::uint64_t>(send_period_ - 1) * mtu +
                                  (last_send_end_ ? last_send_end_->second : 0);
  // Choose the kind of message that carried the most bytes. The + 1 lets empty messages count.
  const SizeCount dominant =
      size_counts_.empty()
          ? SizeCount{Verb::send, std::min<std::uint64_t>(send_size, largest_message), 1}
          : std::ranges::max(size_counts_, {},
                             [](const SizeCount& entry) { return (entry.size + 1) * entry.count; });
  flow.verb = dominant.verb;
  flow.message_size = {dominant.size};
  const bool is_unsized = !mtu_ && unsized_read_psns_ > 0 && has_only_reads();
  const Position psns_per_message =
      is_unsized ? unsized_read_psns_ : packets_in(flow.message_size, mtu);
  // Place packet 0 a whole number of messages before the first known message boundary, at or just
  // below `lowest`.
  const Position psns_before_boundary = first_boundary_.value_or(lowest) - lowest;
  const Position origin =
      lowest - (psns_per_message - psns_before_boundary % psns_per_message) % psns_per_message;
  flow.messages = static_cast<std::uint64_t>(
      std::max<Position>((next - origin + psns_per_message - 1) / psns_per_message, 1));
  return origin;
}

}  // namespace rocelab::analysis
