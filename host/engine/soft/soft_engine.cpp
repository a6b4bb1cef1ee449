// The software engine's commands, rules and clock.

#include "engine/soft/soft_engine.hpp"

namespace rocelab {
namespace {

/// Whether the frame is damaged, out of order or affected by a rule; see RecordFilter::unusual.
bool is_unusual(const Record& record) {
  const bool acted_on = record.dropped || record.marked || record.corrupted || record.copy ||
                        record.follow_up != FollowUp::none;
  return acted_on || !is_well_formed(record) || record.bad_icrc || record.bad_payload ||
         record.order == Order::duplicate || record.order == Order::ahead;
}

}  // namespace

SoftEngine::SoftEngine(EngineBackend& backend, Workspace& workspace, const PortSetup& setup,
                       Jitter jitter, PortHooks hooks)
    : backend_(backend),
      workspace_(workspace),
      setup_(setup),
      jitter_(jitter),
      hooks_(std::move(hooks)),
      trains_(setup.rate, workspace.queues()),
      pauses_(setup.rate, workspace.queues()),
      queue_(statistics_.counters, workspace, setup.bounded) {}

void SoftEngine::execute(SoftCommand command) {
  std::visit([this](auto& one) { handle(std::move(one)); }, command);
}

void SoftEngine::handle(const command::Connect& connect) {
  const std::size_t index = Port::index_of(connect.qp);
  entries_.resize(std::max(entries_.size(), index + 1));
  QpEntry& entry = entries_[index];
  entry.number = connect.qp;
  entry.open = connect.connection.has_value();
  if (connect.connection) entry.responder = ResponseState(*connect.connection);
}

void SoftEngine::handle(const command::Settings& settings) {
  reflexes_ = settings.reflexes;
  recording_ = settings.recording;
}

void SoftEngine::handle(Rule rule) {
  paths_with_rules_ |= 1U << static_cast<unsigned>(rule.path);
  rules_.emplace_back(std::move(rule));
}

void SoftEngine::handle(command::NoRules /*none*/) {
  rules_.clear();
  paths_with_rules_ = 0;
}

void SoftEngine::handle(command::Start start) {
  QpEntry& entry = entries_[Port::index_of(start.train.connection)];
  if (start.train.listens()) entry.listening_train = start.id;
  trains_.start(std::move(start), entry.responder.connection());
  backend_.wake();
}

void SoftEngine::handle(const TrainChange& change) {
  host_changes_.push_back(change);
  backend_.wake();
}

void SoftEngine::handle(RawFrames frames) {
  raw_.push_back(std::move(frames));
  backend_.wake();
}

void SoftEngine::handle(const command::Forward& forward) {
  is_forwarding_ = forward.egress != nullptr;
  if (is_forwarding_) {
    egress_ = forward.egress;
    egress_->ingress_ = this;
    egress_->queue_.configure(forward.forwarding);
    forwarding_ = forward.forwarding;
  }
  backend_.wake();
}

const Rule* SoftEngine::apply_rules(Record& record) {
  const Rule* with_follow_up = nullptr;
  for (RuleCounter& counter : rules_) {
    if (!counter.fires_on(record)) continue;
    const Rule& rule = counter.rule();
    record.dropped |= rule.drops();
    record.marked |= rule.action == Action::mark;
    record.corrupted |= rule.action == Action::corrupt;
    if (with_follow_up == nullptr && rule.follow_up() != FollowUp::none) {
      with_follow_up = &rule;
      record.follow_up = rule.follow_up();
    }
  }
  return with_follow_up;
}

void SoftEngine::hold(Time until, Held frame) {
  const auto* transit = std::get_if<ForwardedFrame>(&frame);
  const bool cannot_hold_forward =
      transit != nullptr && (held_forwards_ == Port::max_held_forwards ||
                             transit->frame.size() > Port::max_held_forward_bytes);
  if (setup_.bounded && (held_.size() == Port::max_held || cannot_hold_forward)) {
    ++statistics_.counters.lost_frames;
    return;
  }
  held_forwards_ += transit != nullptr ? 1 : 0;
  held_.emplace(until, std::move(frame));
}

void SoftEngine::release_held(Time now) {
  while (!held_.empty() && held_.begin()->first <= now) {
    Held frame = std::move(held_.extract(held_.begin()).mapped());
    if (auto* outgoing = std::get_if<Outgoing>(&frame)) {
      released_.push_back(std::move(*outgoing));
    } else if (auto* transit = std::get_if<ForwardedFrame>(&frame)) {
      --held_forwards_;
      pass_to_egress(std::move(*transit));
    } else {
      auto& record = std::get<Record>(frame);
      if (record.packet) record.connection = connection_of(*record.packet);
      process_packet(record);
      publish(record);
    }
  }
}

void SoftEngine::publish(Record& record, Octets bytes) {
  const RecordFilter& filter = record.sent() ? recording_.sent : recording_.received;
  if (!filter.has(record.kind()) && !(filter.unusual && is_unusual(record))) return;
  record.number = next_record_number_[static_cast<std::size_t>(record.direction)]++;
  backend_.publish(record, bytes);
}

Time SoftEngine::next_change() const {
  return std::min({head_time(host_changes_), head_time(nak_rewinds_), head_time(window_updates_),
                   head_time(intake_), pauses_.next_change(),
                   held_.empty() ? end_of_time : held_.begin()->first});
}

Time SoftEngine::next_work() const {
  Time next_frame = end_of_time;
  for (unsigned source = 0; source < source_count; ++source)
    next_frame = std::min(next_frame, due_of(static_cast<Source>(source)));
  return std::min(std::max(next_frame, wire_free_), next_change());
}

void SoftEngine::work(Time now) {
  pauses_.advance(now);
  for (auto* changes : {&host_changes_, &nak_rewinds_}) {
    while (head_time(*changes) <= now) trains_.apply(pop(*changes));
  }
  while (head_time(window_updates_) <= now) {
    const WindowUpdate update = pop(window_updates_);
    trains_.acknowledge(update.train, update.first_unacked, now);
  }
  while (head_time(intake_) <= now) pass_to_egress(pop(intake_));
  release_held(now);

  for (unsigned index = 0; index < source_count && wire_free_ <= now; ++index) {
    const auto source = static_cast<Source>(index);
    if (due_of(source) > now) continue;
    transmit(take(source, now), now);
    break;
  }
  backend_.wake();
}

}  // namespace rocelab
