#include <algorithm>
#include <list>

#include <rte_eth_ring.h>
#include <rte_ring.h>

#include "common/error.hpp"
#include "engine/dpdk/eth_port.hpp"

namespace rocelab {
namespace {

using Ring = std::unique_ptr<rte_ring, decltype(&rte_ring_free)>;

constexpr unsigned buffers = 1023;

Ring make_ring() {
  Ring ring(rte_ring_create(eal::unique_name().c_str(), buffers + 1, SOCKET_ID_ANY,
                            RING_F_SP_ENQ | RING_F_SC_DEQ),
            rte_ring_free);
  if (!ring) throw RunError("DPDK has no memory for a ring{}", eal::take_log());
  return ring;
}

/// A `net_ring` port with its two rings. Its pools are slow to create, so ports are reused.
struct RingPort {
  Ring to_nic = make_ring();
  Ring from_nic = make_ring();
  std::function<Time()> now;
  EthPort port{attach(), {.clock = [this] { return now(); }, .buffers = buffers}};
  bool in_use = false;

  std::uint16_t attach() const {
    rte_ring* const receiving = to_nic.get();
    rte_ring* const sending = from_nic.get();
    const int id = rte_eth_from_rings(eal::unique_name().c_str(), &receiving, 1, &sending, 1, 0);
    eal::check(id, "net_ring", "make", "check that its driver is installed");
    return static_cast<std::uint16_t>(id);
  }
};

class FarEnd final : public RingEnd, private boost::noncopyable {
 public:
  explicit FarEnd(RingPort& ring) : ring_(ring) { ring_.in_use = true; }
  ~FarEnd() override {
    ring_.port.clear();
    for (void* unread = nullptr; rte_ring_dequeue(ring_.from_nic.get(), &unread) == 0;)
      rte_pktmbuf_free(static_cast<rte_mbuf*>(unread));
    ring_.in_use = false;
  }

  Nic& nic() override { return ring_.port; }

  void collect(const std::function<void(Octets, std::optional<Time>)>& take) override {
    const StampLayout& stamps = ring_.port.stamps();
    for (void* sent = nullptr; rte_ring_dequeue(ring_.from_nic.get(), &sent) == 0;) {
      const std::unique_ptr<rte_mbuf, decltype(&rte_pktmbuf_free)> mbuf(
          static_cast<rte_mbuf*>(sent), rte_pktmbuf_free);
      const Time tx_time{Duration(stamps.of(mbuf.get()))};
      take({rte_pktmbuf_mtod(mbuf, const std::uint8_t*), mbuf->data_len},
           (mbuf->ol_flags & stamps.tx_flag) != 0 ? std::optional(tx_time) : std::nullopt);
    }
  }

  void offer(Octets frame, Time first_bit, bool bad_fcs) override {
    const StampLayout& stamps = ring_.port.stamps();
    rte_mbuf* const mbuf = to_mbuf(frame, ring_.port.receiving_pool());
    if (mbuf != nullptr) {
      mbuf->ol_flags = stamps.rx_flag | (bad_fcs ? stamps.bad_fcs : 0);
      stamps.of(mbuf) = first_bit.time_since_epoch().count();
      if (rte_ring_enqueue(ring_.to_nic.get(), mbuf) == 0) return;
    }
    rte_pktmbuf_free(mbuf);
    ring_.port.count_missed();
  }

 private:
  RingPort& ring_;
};

}  // namespace

std::unique_ptr<RingEnd> open_ring(NicFacts facts, std::function<Time()> now) {
  eal::start({});
  static std::list<RingPort> rings;
  const auto spare = std::ranges::find(rings, false, &RingPort::in_use);
  RingPort& ring = spare != rings.end() ? *spare : rings.emplace_back();
  ring.port.facts() = std::move(facts);
  ring.now = std::move(now);
  return std::make_unique<FarEnd>(ring);
}

}  // namespace rocelab
