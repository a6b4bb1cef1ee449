#pragma once

#include <deque>
#include <map>

#include "bench/tester.hpp"
#include "sim/alveo/kernel.hpp"
#include "sim/card/verilated_card.hpp"
#include "support/program.hpp"

namespace rocelab::test {

struct AlveoOptions {
  std::size_t ports = 2;
  sim::CardOptions card;
  /// Of each MAC, each way.
  Duration mac_delay{};
};

/// The Verilated Alveo kernel behind the real libxrt, with the shell's clock unrelated to the
/// MACs'.
///
/// XRT's `noop` driver opens a device, loads an image and makes buffers with no card. A program
/// that links this displaces the calls that would need one: register accesses, and a buffer's
/// address and syncs. It also displaces bench/card_host.cpp, so that the card runs in simulated
/// time, on simulated cables. Card memory is apart from the host's copy. One may exist at a time.
class XrtStandIn final : public HostClock {
 public:
  explicit XrtStandIn(const AlveoOptions& options);
  XrtStandIn(const XrtStandIn&) = delete;
  XrtStandIn& operator=(const XrtStandIn&) = delete;
  ~XrtStandIn() override;

  /// The path of an xclbin that it takes for its own.
  std::string image() const { return scratch_.path("rocelab.xclbin"); }
  sim::LinePins& line() { return kernel_.line; }
  sim::VerilatedCard& card() { return *stage_->card; }

  /// For as long as the result lives, the card's ports from `first` on are cabled to `cables`. The
  /// world's time starts when they are opened.
  [[nodiscard]] Subscription plug(const std::vector<sim::Cable::End*>& cables, std::size_t first);
  Duration elapsed() const override { return before_ + (stage_->world.now() - Time()); }
  void idle(Duration most) override;

  /// Another process holds the kernel.
  bool busy = false;
  /// Sees each register read, and gives the value that the program is to get.
  std::function<std::uint32_t(std::uint32_t offset, std::uint32_t value)> on_read;

  /// For the displaced calls.
  std::uint32_t read(std::uint32_t offset);
  void write(std::uint32_t offset, std::uint32_t value);
  CardBuffer& buffer(const void* handle, std::optional<std::size_t> new_size);

 private:
  /// The kernel outlives worlds, as a card outlives programs. Between them it has one of its own.
  struct Stage {
    explicit Stage(sim::World* given) : world(given != nullptr ? *given : own) {}

    sim::World own;
    sim::World& world;
    std::deque<sim::Cable> macs;
    std::unique_ptr<sim::VerilatedCard> card;
    std::map<const void*, std::unique_ptr<CardBuffer>> buffers;
  };

  void restage(bool plugged);

  AlveoOptions options_;
  Scratch scratch_;
  sim::Kernel kernel_;
  std::array<sim::Cable::End*, 2> cables_{};
  std::unique_ptr<Stage> stage_;
  Duration before_{};
};

}  // namespace rocelab::test
