#include "sim/design_host.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "sim/devices.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"
#include "wire/names.hpp"

namespace rocelab::sim {
namespace {

design::Qp::End end_of(const QpKey& key) {
  design::Qp::End end{number_of(key.mac),    {},       number_of(key.qp),
                      key.first_psn.value(), key.rkey, key.address};
  std::ranges::copy(key.ip.gid(), end.ip.begin());
  return end;
}

/// Empty for what the interface cannot ask of a design.
std::optional<design::Qp> qp_for(const Workload& workload, const QpKey& own) {
  const bool is_requester = workload.role == Role::sender;
  const bool is_paced = !std::holds_alternative<LineRate>(workload.pace) || workload.window;
  if (workload.service != Service::rc || workload.verb > Verb::read || workload.ping_pong() ||
      (is_requester && is_paced))
    return {};
  return design::Qp{.own = end_of(own),
                    .is_requester = is_requester,
                    .verb = static_cast<design::Verb>(workload.verb),
                    .is_ipv6 = workload.ip == IpVersion::v6,
                    .vlan = workload.vlan ? *workload.vlan : -1,
                    .traffic_class = workload.traffic_class,
                    .mtu = workload.mtu,
                    .timeout_code = workload.timeout_code,
                    .messages = workload.messages,
                    .message_bytes = workload.message_size.count,
                    .depth = workload.depth.value_or(128)};
}

}  // namespace

class DesignHost::Work final : public Job {
 public:
  Work(DesignHost& host, const Workload& workload)
      : host_(host), workload_(workload), timer_(host.end_.world(), [this] { start_next(); }) {}
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work() override {
    for (const design::Qp& qp : qps_) {
      host_.design_.awake().close(qp);
      host_.peers_.erase(Qpn{qp.own.number});
    }
  }

  void open() {
    const std::uint32_t index = host_.opened_++;
    // As a simulated host's, its numbers are no other host's.
    const Qpn number{(host_.number_ + 1U) * 0x1000 + index % 0x1000};
    QpKey key = tester_key(number, index, workload_, simulated_address(host_.number_, workload_.ip),
                           host_.mac());
    std::optional<design::Qp> qp = qp_for(workload_, key);
    if (!qp || !host_.design_.awake().open(*qp)) {
      throw Unreachable("{} declines to be the {} of QP {} of this {} workload",
                        host_.design_.path(), name_of(workload_.role), qps_.size(),
                        name_of(workload_.verb));
    }
    std::tie(key.qp, key.first_psn, key.rkey, key.address) =
        std::tuple{Qpn{qp->own.number}, Psn(qp->own.first_psn), qp->own.rkey, qp->own.address};
    keys_.push_back(key);
    qps_.push_back(*qp);
  }

  const std::vector<QpKey>& keys() const override { return keys_; }

  void connect(const std::vector<QpKey>& peers) override {
    for (std::size_t index = 0; index < qps_.size(); ++index) {
      qps_[index].peer = end_of(peers.at(index));
      host_.peers_[keys_[index].qp] = {peers[index].ip, peers[index].qp};
      host_.design_.awake().connect(qps_[index]);
    }
  }

  void go(Time start) override {
    if (workload_.role == Role::sender) timer_.set(start);
  }

  Progress progress() override {
    if (workload_.role != Role::sender) return Progress::over;
    while (settled_ < started_ &&
           host_.design_.asleep().progress(qps_[settled_]) != design::Progress::working)
      ++settled_;
    return settled_ == qps_.size() ? Progress::over : Progress::working;
  }

  std::optional<std::string> failure() const override {
    for (std::size_t index = 0; index < started_; ++index) {
      if (host_.design_.asleep().progress(qps_[index]) == design::Progress::failed)
        return fmt::format("the sender's QP {} failed, by its design's account", index);
    }
    return {};
  }

 private:
  void start_next() {
    host_.design_.awake().start(qps_[started_++]);
    if (started_ < qps_.size()) timer_.set(host_.end_.world().now() + workload_.stagger);
  }

  DesignHost& host_;
  Workload workload_;
  std::vector<QpKey> keys_;
  std::vector<design::Qp> qps_;
  std::size_t started_ = 0;
  std::size_t settled_ = 0;
  Timer timer_;
};

DesignHost::DesignHost(Cable::End& end, const DesignLibrary& library, std::uint16_t number)
    : end_(end), design_(end.world(), library), number_(number) {
  design_.plug(end).on_frame = [this](bool sent, const Transit& transit, Time first_bit) {
    show(sent, transit, first_bit);
  };
}

Mac DesignHost::mac() { return mac_for(simulated_address(number_, IpVersion::v4)); }

std::unique_ptr<Job> DesignHost::start(const Workload& workload) {
  auto work = std::make_unique<Work>(*this, workload);
  for (std::uint32_t index = 0; index < workload.qps; ++index) work->open();
  return work;
}

Duration DesignHost::rping(const Workload& /*workload*/) {
  throw std::logic_error("a design runs no rping");
}

void DesignHost::show(bool sent, const Transit& transit, Time first_bit) {
  const std::optional<ParsedFrame> parsed = parse_frame(transit.bytes);
  if (!parsed) return;
  Record record{
      .direction = sent ? Direction::sent : Direction::received,
      .first_bit = first_bit,
      .last_bit = first_bit + ethernet::first_to_last_bit(transit.bytes.size(), end_.rate()),
      .length = transit.bytes.size(),
      .packet = parsed->packet,
      .bad_fcs = transit.bad_fcs,
      .bad_icrc = !parsed->icrc_ok};
  const std::pair target{parsed->route.destination, parsed->packet.destination_qp};
  const auto own = sent ? std::ranges::find(peers_, target, &decltype(peers_)::value_type::second)
                        : peers_.find(target.second);
  if (own != peers_.end() && parsed->icrc_ok && !transit.bad_fcs) record.connection = own->first;
  watchers_.tell(record);
}

}  // namespace rocelab::sim
