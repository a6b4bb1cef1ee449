#include "port/fpga/fpga_port.hpp"

#include <cstring>

#include "base/error.hpp"
#include "port/fpga/cycles.hpp"

namespace rocelab {
namespace {

// Its fetch, and a visit to a train that waits for one other.
constexpr Duration time_for_a_command = 60ns;

}  // namespace

bool status_bit(Card& card, layout::Field field) {
  return ((card.read(layout::reg_status) >> field.offset) & 1) != 0;
}

FpgaPort::FpgaPort(Loop& loop, Card& card, std::size_t index, const PortSetup& setup,
                   const RingSizes& sizes)
    : Port(loop, setup),
      card_(card),
      registers_(static_cast<std::uint32_t>(index + 1) * layout::port_stride),
      codec_(setup, card.timing()),
      commands_(card, registers_, sizes.commands),
      records_(card, registers_, sizes.records),
      poller_(loop.add_poller([this] { poll(); })) {
  command(codec_.settings(reflexes(), keeps_whole_frames()));
}

Duration FpgaPort::resolution() const { return cycles::one; }

Time FpgaPort::earliest(std::size_t commands) const {
  return std::max(commands_done_, clock().now()) + round_trip() +
         static_cast<std::int64_t>(commands) * time_for_a_command;
}

Counters FpgaPort::counters() {
  if (status_bit(card_, layout::status::bus_error)) {
    throw RunError(
        "card memory refused the design a read or a write; check the image's memory bank");
  }
  const auto read = [&](std::uint32_t counter) {
    const std::uint64_t low = card_.read(registers_ + layout::reg_counters + 4 * counter);
    return low | (std::uint64_t{card_.read(layout::reg_high_half)} << 32);
  };
  return {.sent = read(layout::count_sent),
          .received = read(layout::count_received),
          .bad_fcs = read(layout::count_bad_fcs),
          .bad_icrc = read(layout::count_bad_icrc),
          .lost_records = read(layout::count_lost_records),
          .lost_reflexes = read(layout::count_lost_reflexes)};
}

void FpgaPort::command(const Word& word) {
  commands_.add(word);
  commands_done_ = std::max(commands_done_, clock().now()) + time_for_a_command;
}

void FpgaPort::apply_connection(Qpn qp, const std::optional<Connection>& connection) {
  command(Codec::connection(qp, connection));
}

void FpgaPort::apply_settings() { command(codec_.settings(reflexes(), keeps_whole_frames())); }
void FpgaPort::apply_rule(std::size_t index, const Rule& rule) {
  command(Codec::rule(index, rule));
}
void FpgaPort::apply_no_rules() { command(Codec::no_rules()); }

void FpgaPort::apply_train(TrainId id, const Running& running) {
  command(codec_.train(id, running.train, running.shape, connection(running.train.connection).mtu));
}

void FpgaPort::apply_change(const TrainChange& change, const Running& running) {
  command(codec_.change(change, running.train, running.shape));
}

void FpgaPort::apply_raw(Frame frame, Time at) {
  command(codec_.raw(frame.size(), at));
  for (std::size_t offset = 0; offset < frame.size(); offset += Word::size) {
    Word word;
    std::memcpy(static_cast<void*>(&word), &frame[offset],
                std::min(Word::size, frame.size() - offset));
    command(word);
  }
}

void FpgaPort::poll() {
  commands_.flush();
  if (!card_.may_have_records()) return;
  records_.fetch(fetched_);
  while (deliver_next()) {
  }
  commands_.flush();
}

bool FpgaPort::deliver_next() {
  namespace field = layout::record;
  if (fetched_.empty()) return false;
  const Word word = fetched_.front();
  const std::size_t kept_words = word.get(field::kept_words);
  if (fetched_.size() <= kept_words) return false;
  fetched_.pop_front();

  Record record = codec_.record(word);
  std::uint64_t& next = next_number_[static_cast<std::size_t>(record.direction)];
  record.number = next + static_cast<std::uint32_t>(word.get(field::number) - next);
  next = record.number + 1;
  if (word.get(field::known) != 0) {
    record.connection = record.received() ? static_cast<Qpn>(word.get(field::destination_qp))
                                          : qp_at(word.get(field::connection));
  }
  record.bytes.resize(kept_words * Word::size);
  for (std::size_t offset = 0; offset < record.bytes.size(); offset += Word::size) {
    std::memcpy(&record.bytes[offset], &fetched_.front(), Word::size);
    fetched_.pop_front();
  }
  record.bytes.resize(std::min(record.bytes.size(), record.length));
  deliver(record);
  return true;
}

}  // namespace rocelab
