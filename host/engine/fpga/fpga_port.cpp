#include "engine/fpga/fpga_port.hpp"

#include <cstring>

#include "engine/contract.hpp"
#include "engine/cycles.hpp"

namespace rocelab {
namespace {

// A bound on the design's time for one command word. It covers the word's share of a read from card
// memory while both ports are reading. It also covers an update of a train's state that has to wait
// for one other such update.
constexpr Duration time_per_word = 40ns;
constexpr std::int64_t max_words_per_command = 2;

static_assert(Histogram::buckets == layout::buckets &&
              sizeof(Counters) == layout::counter_count * sizeof(std::uint64_t));

}  // namespace

FpgaPort::FpgaPort(Loop& loop, Card& card, std::size_t index, const PortSetup& setup,
                   const RingSizes& sizes)
    : Port(loop, setup, card.timing().mac.excess()),
      card_(card),
      port_base_(registers_of(index)),
      codec_(setup, card.timing().mac),
      commands_(card, port_base_, sizes.commands),
      records_(card, port_base_, sizes.records),
      poller_(loop.add_poller([this] { poll(); })) {
  command(codec_.settings(reflexes(), recording()));
  command(codec_.forwarding(forwarding_));
}

Duration FpgaPort::resolution() const { return cycles::one + card_.timing().mac.spread; }

Time FpgaPort::earliest(std::size_t commands) const {
  const auto count = static_cast<std::int64_t>(commands);
  // `round_trip` already includes the host's time for one command.
  return std::max(commands_done_, clock().now()) + round_trip() +
         count * max_words_per_command * time_per_word +
         std::max<std::int64_t>(count - 1, 0) * card_.timing().command;
}

std::uint64_t FpgaPort::query(std::uint32_t query_kind, std::size_t index) {
  namespace field = layout::query;
  const Word request = Word()
                           .set(field::serial, ++query_serial_)
                           .set(field::kind, query_kind)
                           .set(field::index, index);
  card_.write(port_base_ + layout::reg_query, static_cast<std::uint32_t>(request.get({0, 32})));
  const Time deadline = clock().now() + 100ms;
  while (clock().now() < deadline) {
    Word reply = Word().set({32, 32}, card_.read(port_base_ + layout::reg_reply_high));
    if (reply.get(layout::reply::serial) != query_serial_) continue;
    return reply.set({0, 32}, card_.read(port_base_ + layout::reg_reply_low))
        .get(layout::reply::value);
  }
  card_.check();
  throw RunError("a port of the design does not answer; check its clock");
}

Counters FpgaPort::counters() {
  card_.check();
  if (Word().set({0, 32}, card_.read(layout::reg_status)).has(layout::status::bus_error)) {
    throw RunError(
        "card memory rejected a read or a write by the design; check the image's memory bank");
  }
  Counters counters;
  std::size_t index = 0;
  for (const CounterField& field : counter_fields())
    counters.*field.member = query(layout::query_counter, index++);
  return counters;
}

Histogram FpgaPort::histogram(Latency latency) {
  std::uint32_t query_kind = layout::query_lateness;
  Duration excess{};
  switch (latency) {
    case Latency::round_trip:
      query_kind = layout::query_round_trips;
      excess = card_.timing().mac.sending + card_.timing().mac.receiving;
      break;
    case Latency::lateness: break;
  }
  Histogram histogram(excess);
  // No duration can exceed the time since reset, so later buckets need not be read.
  const std::size_t last = Histogram::bucket_of(cycles::first_from(clock().now()));
  for (std::size_t bucket = 0; bucket <= last; ++bucket)
    histogram.add_to(bucket, query(query_kind, bucket));
  return histogram;
}

void FpgaPort::command(const Word& word) {
  commands_.add(word);
  commands_done_ = std::max(commands_done_, clock().now()) + time_per_word;
}

void FpgaPort::store(std::size_t address, Octets bytes) {
  for (std::size_t word = 0; word * Word::size < bytes.size(); ++word) {
    command(Codec::store(address + word));
    command(Word::of(bytes.subspan(word * Word::size)));
  }
}

void FpgaPort::apply_connection(Qpn qp, const std::optional<Connection>& connection) {
  command(Codec::connection(qp, connection));
}

void FpgaPort::apply_settings() { command(codec_.settings(reflexes(), recording())); }

void FpgaPort::apply_rule(std::size_t index, const Rule& rule, std::size_t store_address) {
  store(Codec::first_shared_word + store_address, rule.answer);
  const Word word = codec_.rule(index, rule, store_address);
  rule.from > clock().now() ? write_rule_at(rule.from, rule.path, word) : command(word);
  if (rule.until != end_of_time)
    write_rule_at(rule.until, rule.path, Codec::no_rule(index, rule.path));
}

/// The wait command blocks every later command, so it is issued as late as possible.
void FpgaPort::write_rule_at(Time time, Path path, const Word& word) {
  const auto write = [this, time, path, word] {
    command(codec_.wait_for_rule(time, path));
    commands_done_ = std::max(commands_done_, time - round_trip());
    command(word);
  };
  rule_timers_.emplace_back(clock(), write).set(time - round_trip());
}

void FpgaPort::apply_no_rules() {
  rule_timers_.clear();
  command(Codec::no_rules());
}

void FpgaPort::apply_train(TrainId id, const Running& running) {
  const auto& [train, shape, store_address] = running;
  const Connection& config = connection(train.connection);
  if (store_address)
    store(Codec::first_shared_word + *store_address, Codec::payload_layout(train, shape, config));
  if (const Word pace = Codec::pace(shape); pace != last_pace_) command(last_pace_ = pace);
  command(codec_.train(id, train, shape, config, store_address));
}

void FpgaPort::apply_change(const TrainChange& change, const Running& running) {
  command(codec_.change(change, running.train, running.shape));
}

void FpgaPort::apply_raw(RawFrames raw) {
  command(codec_.raw(raw));
  for (std::size_t offset = 0; offset < raw.frame.size(); offset += Word::size) {
    command(Word::of(Octets(raw.frame).subspan(offset)));
  }
}

void FpgaPort::apply_forwarding(Port* egress, const Forwarding& forwarding) {
  if (egress != nullptr) {
    auto* const other = dynamic_cast<FpgaPort*>(egress);
    contract::require(other != nullptr && &other->card_ == &card_,
                      "both Ports must be of one card");
    other->forwarding_.outlet = forwarding;
    if (other != this) other->command(other->codec_.forwarding(other->forwarding_));
    if (const std::optional<Pausing>& pausing = forwarding.pausing) {
      store(layout::store_pause,
            build_pause(mac(), Pause::of(pausing->priorities, pausing->quanta)));
      store(layout::store_pause + 1, build_pause(mac(), Pause::of(pausing->priorities, 0)));
    }
    forwarding_.intake = forwarding;
  }
  forwarding_.enabled = egress != nullptr;
  command(codec_.forwarding(forwarding_));
}

void FpgaPort::poll() {
  commands_.flush();
  if (!card_.may_have_records()) return;
  records_.fetch(fetched_);
  while (deliver_next()) {
  }
  commands_.flush();
}

/// Delivers the one or two records in the next word. Returns false if the word, or the frame bytes
/// that follow it, have not been fetched yet.
bool FpgaPort::deliver_next() {
  namespace field = layout::record;
  if (fetched_.empty()) return false;
  const Word word = fetched_.front();
  // The number of words of frame bytes that follow the record.
  const std::size_t kept_words = word.get(field::kept_words);
  if (fetched_.size() <= kept_words) return false;
  fetched_.pop_front();

  Frame bytes(kept_words * Word::size);
  for (std::size_t offset = 0; offset < bytes.size(); offset += Word::size) {
    std::memcpy(&bytes[offset], &fetched_.front(), Word::size);
    fetched_.pop_front();
  }
  deliver_record(word, std::move(bytes));
  // Unless the record's tail (its extended headers) fills it, the word's upper half may hold a
  // second record.
  if (const Word second = word.upper_half();
      !word.has(field::has_tail) && second.has(field::present)) {
    deliver_record(second, {});
  }
  return true;
}

void FpgaPort::deliver_record(const Word& word, Frame bytes) {
  namespace field = layout::record;
  Record record = codec_.record(word);
  std::uint64_t& next = next_record_number_[static_cast<std::size_t>(record.direction)];
  // Extend the design's 32-bit record number to 64 bits.
  record.number = next + static_cast<std::uint32_t>(word.get(field::number) - next);
  next = record.number + 1;
  if (word.has(field::has_connection)) {
    record.connection = record.received() ? static_cast<Qpn>(word.get(field::destination_qp))
                                          : qp_at(word.get(field::connection));
  }
  record.bytes = std::move(bytes);
  record.bytes.resize(std::min(record.bytes.size(), record.length));
  deliver(record);
}

}  // namespace rocelab
