#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

// Cables a design with AXI-Stream ports to the tester. Derive from Design, name the class in
// ROCELAB_DESIGN, build it with rocelab_add_design, and give the library as a device's `design`.
namespace rocelab::design {

/// One signal of a Verilated model, of any width.
struct Signal {
  template <typename Bits>
  Signal(Bits& bits) : data(&bits), bytes(sizeof(Bits)) {}

  void* data;
  std::size_t bytes;
};

/// Frames have no preamble and no FCS, and their first byte is the lowest of `tdata`, which has 32
/// to 512 bits. Only a frame's last beat may be short.
struct Port {
  /// Into the design, at the wire's pace; it cannot be stalled. `tuser` marks the last beat of a
  /// frame with a bad FCS.
  struct {
    Signal tvalid, tdata, tkeep, tlast, tuser;
  } rx;
  /// Out of it. A frame has 60 bytes or more, and `tvalid` stays high until its end.
  struct {
    Signal tvalid, tready, tdata, tkeep, tlast;
  } tx;
};

enum class Verb : std::uint8_t { write, send, read };

/// A reliable connection, as perftest would ask a NIC's driver for it.
struct Qp {
  struct End {
    std::uint64_t mac = 0;
    /// As a GID: an IPv4 address is the last four bytes.
    std::array<std::uint8_t, 16> ip{};
    std::uint32_t number = 0;
    /// Of the first request that this end sends.
    std::uint32_t first_psn = 0;
    std::uint32_t rkey = 0;
    std::uint64_t address = 0;
  };

  End own;
  End peer;
  /// Whether the design makes the requests.
  bool is_requester = false;
  Verb verb = Verb::write;
  bool is_ipv6 = false;
  /// -1 for none.
  std::int32_t vlan = -1;
  std::uint8_t traffic_class = 0;
  std::uint32_t mtu = 0;
  std::uint32_t timeout_code = 0;
  /// A requester sends this many messages, and leaves at most `depth` unacknowledged.
  std::uint64_t messages = 0;
  std::uint64_t message_bytes = 0;
  std::uint32_t depth = 0;
};

enum class Progress : std::uint8_t { working, done, failed };

/// Each experiment gets a new one, which must come out of its constructor reset. Several may exist
/// at once, on different threads. Any function may call `tick` to write registers; those cycles
/// take no time on the wire, and move no beat.
class Design {
 public:
  Design() = default;
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;
  virtual ~Design() = default;

  virtual std::uint32_t clock_period_ps() const = 0;
  /// One for a NIC, and two or more for a switch. The signals must live as long as the design.
  virtual std::vector<Port> ports() = 0;
  /// One cycle: evaluate with the clock low, and then high.
  virtual void tick() = 0;

  /// For how many cycles nothing but a frame's arrival would make it do anything. Those are left
  /// out, and then told to `skip`. Experiments wait for seconds, so without this they take hours.
  virtual std::uint64_t idle_cycles() const { return 0; }
  virtual void skip(std::uint64_t /*cycles*/) {}

  /// A NIC's driver. `open` sees no peer yet, and may change the QP's own number, first PSN, key
  /// and address. It returns false for what the design cannot do, which is then not measured.
  virtual bool open(Qp& /*qp*/) { return false; }
  virtual void connect(const Qp& /*qp*/) {}
  virtual void close(const Qp& /*qp*/) {}
  /// Of a requester: posts its messages, and tells how they stand.
  virtual void start(const Qp& /*qp*/) {}
  virtual Progress progress(const Qp& /*qp*/) { return Progress::done; }

  /// Of a switch that does not learn: this address lies behind that port.
  virtual void attach(std::size_t /*port*/, std::uint64_t /*mac*/) {}
};

}  // namespace rocelab::design

// NOLINTBEGIN(bugprone-macro-parentheses)
/// The number in the symbol is that of this interface, which later releases keep.
#define ROCELAB_DESIGN(Class)                                                                     \
  extern "C" __attribute__((visibility("default"))) rocelab::design::Design* rocelab_design_1() { \
    return new (Class)();                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
