#include "engine/fpga/rings.hpp"

#include <algorithm>
#include <cstring>

#include "common/error.hpp"

namespace rocelab {
namespace {

// The offsets of a ring's other two registers from its first. Both rings have the same layout.
constexpr std::uint32_t base_high = layout::reg_command_base_high - layout::reg_command_base_low;
constexpr std::uint32_t mask = layout::reg_command_mask - layout::reg_command_base_low;
static_assert(layout::reg_record_base_low + base_high == layout::reg_record_base_high &&
              layout::reg_record_base_low + mask == layout::reg_record_mask);

/// Calls `visit(offset, size)` in bytes for the one or two parts of a range that may wrap.
template <typename Visit>
void for_each_part(std::uint32_t words, std::uint32_t index, std::uint32_t count, Visit visit) {
  const std::uint32_t first = index % words;
  const std::uint32_t before_end = std::min(count, words - first);
  if (before_end > 0) visit(first * Word::size, before_end * Word::size);
  if (count > before_end) visit(0, (count - before_end) * Word::size);
}

/// Throws RunError if the write index is more than the ring's size ahead of the read index.
void check_distance(Card& card, std::uint32_t distance, std::uint32_t words) {
  if (distance <= words) return;
  card.check();
  throw RunError("the card reports an impossible ring index; check that it is still there");
}

}  // namespace

Ring::Ring(Card& card, std::uint32_t base_register, std::uint32_t words)
    : buffer_(card.allocate(words * Word::size)), words_(words) {
  card.write(base_register, static_cast<std::uint32_t>(buffer_->address()));
  card.write(base_register + base_high, static_cast<std::uint32_t>(buffer_->address() >> 32));
  card.write(base_register + mask, words - 1);
}

void Ring::put(std::uint32_t index, std::uint32_t count, std::deque<Word>& from) {
  for_each_part(words_, index, count, [&](std::size_t offset, std::size_t size) {
    for (std::size_t at = offset; at < offset + size; at += Word::size) {
      std::memcpy(&buffer_->host_copy()[at], &from.front(), Word::size);
      from.pop_front();
    }
    buffer_->sync_to_card(offset, size);
  });
}

void Ring::get(std::uint32_t index, std::uint32_t count, std::deque<Word>& into) {
  for_each_part(words_, index, count, [&](std::size_t offset, std::size_t size) {
    buffer_->sync_from_card(offset, size);
    for (std::size_t at = offset; at < offset + size; at += Word::size) {
      std::memcpy(&into.emplace_back(), &buffer_->host_copy()[at], Word::size);
    }
  });
}

CommandRing::CommandRing(Card& card, std::uint32_t port_base, std::uint32_t words)
    : card_(card),
      port_base_(port_base),
      ring_(card, port_base + layout::reg_command_base_low, words) {}

void CommandRing::flush() {
  const auto room = [&] { return ring_.words() - (write_index_ - read_index_); };
  if (unsent_.size() > room()) {
    read_index_ = card_.read(port_base_ + layout::reg_commands_read);
    check_distance(card_, write_index_ - read_index_, ring_.words());
  }
  const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(unsent_.size(), room()));
  if (count == 0) return;
  ring_.put(write_index_, count, unsent_);
  write_index_ += count;
  card_.write(port_base_ + layout::reg_commands_written, write_index_);
}

RecordRing::RecordRing(Card& card, std::uint32_t port_base, std::uint32_t words)
    : card_(card),
      port_base_(port_base),
      ring_(card, port_base + layout::reg_record_base_low, words) {}

void RecordRing::fetch(std::deque<Word>& into) {
  // Leave a large backlog on the card, so that the Loop can also serve commands and timers.
  constexpr std::uint32_t max_at_once = 1U << 12;
  const std::uint32_t unread = card_.read(port_base_ + layout::reg_records_written) - read_index_;
  check_distance(card_, unread, ring_.words());
  const std::uint32_t count = std::min(unread, max_at_once);
  if (count == 0) return;
  ring_.get(read_index_, count, into);
  read_index_ += count;
  card_.write(port_base_ + layout::reg_records_read, read_index_);
}

}  // namespace rocelab
