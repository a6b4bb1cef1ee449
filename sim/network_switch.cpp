#include "sim/network_switch.hpp"

#include "engine/soft/departure.hpp"
#include "sim/cross_traffic.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab::sim {

/// One port of the switch: its egress queues, and the accounting of the frames that entered by it.
class NetworkSwitch::SwitchPort {
 public:
  SwitchPort(NetworkSwitch& owner, Cable::End& end)
      : owner_(owner),
        behaviour_(owner.behaviour_),
        end_(end),
        link_(end),
        timer_(owner.world_, [this] { transmit(); }) {
    link_.on_arrival([this](const Arrival& arrival) { owner_.receive(*this, arrival); });
    if (owner.load_ > 0) {
      background_.emplace(
          owner.world_, end.rate(), owner.load_, owner.random_.fork(),
          [this](Frame frame) { admit(std::move(frame), nullptr); },
          [this] {
            return std::ranges::any_of(classes_, [this](const ClassState& state) {
              return !state.queue.empty() && state.paused_until <= now();
            });
          });
    }
  }

  void on_pause(const Pause& pause) {
    for (Priority priority = 0; priority < priority_count; ++priority) {
      if ((pause.priorities & only(priority)) == 0) continue;
      // A pause stops only the priority's lossless class.
      ClassState& state = classes_[2 * priority + 1];
      if (state.paused_until < now()) state.paused_since = now();
      state.paused_until =
          now() + end_.rate().time_of(pause.quanta[priority] * Pause::quantum_bytes);
    }
    schedule();
  }

  void enqueue(Frame frame, SwitchPort& ingress) {
    if (background_) background_->wake();
    admit(std::move(frame), &ingress);
  }

 private:
  /// Queues a frame or drops it. Background frames stand for many ingress ports, and so are
  /// dropped only while their egress queue is both paused and deeper than the capacity of one.
  void admit(Frame frame, SwitchPort* ingress) {
    const std::uint8_t traffic_class = traffic_class_of(frame).value_or(0);
    // Each priority has a lossy class and then a lossless one. `lossless` is a set of DSCPs.
    const std::size_t class_index =
        2 * priority_of(traffic_class) + (behaviour_.lossless.has(traffic_class >> 2) ? 1 : 0);
    ClassState& state = classes_[class_index];
    const std::uint64_t bytes = frame.size() + ethernet::fcs;
    const std::uint64_t buffered = ingress != nullptr ? ingress->classes_[class_index].ingress_bytes
                                   : state.paused_until > now() ? state.depth
                                                                : 0;
    if (in_storm(state) || buffered + bytes > behaviour_.capacity.count) {
      owner_.counts_.dropped += ingress != nullptr ? 1 : 0;
      if (ingress == nullptr || in_storm(state)) return;
      // With little headroom, a frame can overflow before XOFF is reached. Pause in that case too.
      ingress->set_pausing(class_index, true);
      // Odd classes are the lossless ones.
      owner_.counts_.lossless_dropped += class_index % 2;
      return;
    }
    if (behaviour_.marking && behaviour_.marking->at_enqueue) mark(frame, state.depth);
    state.depth += bytes;
    owner_.counts_.deepest = std::max(owner_.counts_.deepest, Bytes{state.depth});
    state.queue.push_back({.frame = std::move(frame), .ingress = ingress});
    if (ingress != nullptr)
      ingress->add_ingress_bytes(class_index, static_cast<std::int64_t>(bytes));
    schedule();
  }

  /// The state of one traffic class on this port. Index 2p is priority p's lossy class, and 2p + 1
  /// is its lossless class.
  struct ClassState {
    /// The egress queue.
    std::deque<HeldFrame> queue;
    /// The depth of `queue` in bytes.
    std::uint64_t depth = 0;
    /// The start and end of the egress pause that the peer has asked for.
    Time paused_since;
    Time paused_until;
    /// The bytes buffered anywhere in the switch that entered by this port.
    std::uint64_t ingress_bytes = 0;
    /// Whether the switch is pausing the peer.
    bool pausing = false;
    /// When the next pause or resume frame to the peer is due.
    Time next_pfc_at = end_of_time;
  };
  static constexpr std::size_t class_count = 2 * priority_count;
  /// The classes from this one up, which are those of priorities 6 and 7, have strict priority.
  static constexpr std::size_t first_strict_class = 12;

  Time now() const { return owner_.world_.now(); }

  /// Whether the class has been paused for so long that the PFC watchdog drops its frames.
  bool in_storm(const ClassState& state) const {
    return behaviour_.watchdog && state.paused_until > now() &&
           now() - state.paused_since >= *behaviour_.watchdog;
  }

  /// Marks an ECN-capable frame, if the marking curve says so at this queue depth.
  void mark(Frame& frame, std::uint64_t depth) {
    if (!behaviour_.marking || (traffic_class_of(frame).value_or(0) & ecn::congested) == 0 ||
        !behaviour_.marking->marks(Bytes{depth}, owner_.random_)) {
      return;
    }
    mark_congested(frame);
    ++owner_.counts_.marked;
  }

  /// Adjusts the bytes buffered for this ingress port, and applies the XOFF and XON thresholds.
  void add_ingress_bytes(std::size_t class_index, std::int64_t bytes) {
    ClassState& state = classes_[class_index];
    state.ingress_bytes += bytes;
    owner_.buffered_bytes_ += bytes;
    if (!behaviour_.pausing) return;
    // Thresholds that have fallen are reached as if the port held that many more bytes. An empty
    // port is never paused, since nothing would resume it.
    std::uint64_t level = state.ingress_bytes;
    if (behaviour_.threshold_drop && level > 0)
      level += behaviour_.threshold_drop({owner_.buffered_bytes_ - level}).count;
    set_pausing(class_index, state.pausing ? level > behaviour_.pausing->xon.count
                                           : level >= behaviour_.pausing->xoff.count);
  }

  void set_pausing(std::size_t class_index, bool pausing) {
    ClassState& state = classes_[class_index];
    if (!behaviour_.pausing || class_index % 2 == 0 ||
        std::exchange(state.pausing, pausing) == pausing)
      return;
    state.next_pfc_at = now();
    schedule();
  }

  Frame dequeue(std::size_t class_index) {
    ClassState& state = classes_[class_index];
    HeldFrame head = pop(state.queue);
    const std::uint64_t bytes = head.frame.size() + ethernet::fcs;
    state.depth -= bytes;
    if (head.ingress != nullptr)
      head.ingress->add_ingress_bytes(class_index, -static_cast<std::int64_t>(bytes));
    return std::move(head.frame);
  }

  /// Sets the timer for the next time at which this port may have something to do.
  void schedule() {
    Time next = end_of_time;
    for (const ClassState& state : classes_) {
      next = std::min(next, state.next_pfc_at);
      if (state.queue.empty()) continue;
      next = std::min(next, state.paused_until);
      if (behaviour_.watchdog) next = std::min(next, state.paused_since + *behaviour_.watchdog);
    }
    next == end_of_time ? timer_.clear() : timer_.set(std::max({next, end_.free_at(), now()}));
  }

  void transmit() {
    // The PFC watchdog empties the queues of stalled lossless classes, which have odd indices.
    for (std::size_t index = 1; index < class_count; index += 2) {
      for (; !classes_[index].queue.empty() && in_storm(classes_[index]); ++owner_.counts_.dropped)
        dequeue(index);
    }
    if (!send_pause()) send_frame();
    schedule();
  }

  /// Sends one pause or resume frame if any is due, and returns whether it did.
  bool send_pause() {
    for (std::size_t index = 1; behaviour_.pausing && index < class_count; index += 2) {
      ClassState& state = classes_[index];
      if (state.next_pfc_at > now()) continue;
      state.next_pfc_at =
          state.pausing ? now() + behaviour_.pausing->refresh(end_.rate()) : end_of_time;
      owner_.counts_.pauses += state.pausing ? 1 : 0;
      constexpr Mac switch_mac{0x0200'0000'00fd};
      link_.transmit(
          build_pause(switch_mac, Pause::of(only(static_cast<Priority>(index / 2)),
                                            state.pausing ? behaviour_.pausing->quanta : 0)));
      return true;
    }
    return false;
  }

  /// Sends one frame. It tries the strict-priority classes from the highest down, and then the
  /// others round robin.
  void send_frame() {
    for (std::size_t step = 0; step < class_count; ++step) {
      const std::size_t strict_count = class_count - first_strict_class;
      const std::size_t class_index =
          step < strict_count ? class_count - 1 - step
                              : (next_round_robin_ + step - strict_count) % first_strict_class;
      const ClassState& state = classes_[class_index];
      if (state.queue.empty() || state.paused_until > now()) continue;
      if (class_index < first_strict_class) next_round_robin_ = class_index + 1;
      const std::uint64_t depth = state.depth;
      Frame frame = dequeue(class_index);
      if (behaviour_.marking && !behaviour_.marking->at_enqueue) mark(frame, depth);
      if (const auto traffic_class = traffic_class_of(frame);
          traffic_class && behaviour_.rewrite_dscp)
        set_dscp(frame, behaviour_.rewrite_dscp(*traffic_class >> 2));
      link_.transmit(std::move(frame));
      return;
    }
  }

  NetworkSwitch& owner_;
  const SwitchBehaviour& behaviour_;
  Cable::End& end_;
  CableLink link_;
  Timer timer_;
  std::array<ClassState, class_count> classes_;
  std::size_t next_round_robin_ = 0;
  std::optional<CrossTraffic> background_;
};

NetworkSwitch::NetworkSwitch(World& world, const DeviceModel& model, Random random)
    : world_(world),
      behaviour_(behaviour_of(model.personality).network_switch),
      load_(model.load),
      random_(random),
      jitter_(model.jitter, behaviour_.spreads, random_.fork()),
      timer_(world, [this] { forward(); }) {
  if (model.hang_after) hangs_at_ = Time(*model.hang_after);
}

NetworkSwitch::~NetworkSwitch() = default;

void NetworkSwitch::plug(Cable::End& end, const std::vector<Mac>& behind) {
  SwitchPort* const port = ports_.emplace_back(std::make_unique<SwitchPort>(*this, end)).get();
  for (const Mac mac : behind) mac_table_[mac] = port;
  end.silence_from(hangs_at_);
}

void NetworkSwitch::receive(SwitchPort& ingress, const Arrival& arrival) {
  const Octets frame = arrival.frame;
  if (arrival.bad_fcs || frame.size() < ethernet::shortest || !behaviour_.latency) return;
  if (const std::optional<Pause> pause = parse_pause(frame)) ingress.on_pause(*pause);
  if (is_mac_control(frame)) return;
  // Learn the port of the source MAC, which is at byte 6.
  mac_table_[Mac{big_endian(frame.subspan(6, 6))}] = &ingress;
  if (behaviour_.drops_at_ingress && behaviour_.drops_at_ingress(frame)) {
    ++counts_.dropped;
    return;
  }
  pipeline_.push_back({arrival.last_bit + jitter_.on(*behaviour_.latency, Delay::forwarding),
                       Frame(frame.begin(), frame.end()), &ingress});
  if (!timer_.is_set()) timer_.set(head_time(pipeline_));
}

void NetworkSwitch::forward() {
  while (head_time(pipeline_) <= world_.now()) {
    auto [at, frame, ingress] = pop(pipeline_);
    const auto destination = mac_table_.find(Mac{big_endian(Octets(frame).first(6))});
    if (destination != mac_table_.end()) {
      if (destination->second != ingress) destination->second->enqueue(std::move(frame), *ingress);
      continue;
    }
    for (const std::unique_ptr<SwitchPort>& port : ports_) {
      if (port.get() != ingress) port->enqueue(frame, *ingress);
    }
  }
  if (!pipeline_.empty()) timer_.set(head_time(pipeline_));
}

}  // namespace rocelab::sim
