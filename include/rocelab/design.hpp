#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

// Cables a design with AXI-Stream ports to the tester. Derive from Design or ConfigurableDesign,
// name the class in ROCELAB_DESIGN, build it with rocelab_add_design, and give the library as a
// device's `design`.
namespace rocelab::design {

/// One signal of any width: a port of a Verilated model, or an integer or std::array in plain C++.
struct Signal {
  template <typename Bits>
  Signal(Bits& bits) : data(&bits), bytes(sizeof(Bits)) {}

  void* data;
  std::size_t bytes;
};

/// Frames have no preamble and no FCS, and their first byte is the lowest of `tdata`, which has 32
/// to 2,048 bits. Only a frame's last beat may be short.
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

/// A design that is also told about its bench, and states what it can do. Every function here is
/// optional.
class ConfigurableDesign : public Design {
 public:
  /// The device's `parameters` table in the bench. Each function reads one key, and returns
  /// `otherwise` if the bench leaves it out. A value of the wrong kind is reported to the user, and
  /// so is a key that `configure` never reads.
  class Parameters {
   public:
    virtual bool flag(const std::string& key, bool otherwise) = 0;
    virtual std::int64_t integer(const std::string& key, std::int64_t otherwise) = 0;
    virtual double number(const std::string& key, double otherwise) = 0;
    virtual std::string text(const std::string& key, const std::string& otherwise) = 0;
    /// The bench writes these three with a unit, as in "4us", "16KiB" and "5Mbps".
    virtual std::uint64_t picoseconds(const std::string& key, std::uint64_t otherwise) = 0;
    virtual std::uint64_t bytes(const std::string& key, std::uint64_t otherwise) = 0;
    virtual std::uint64_t bits_per_second(const std::string& key, std::uint64_t otherwise) = 0;

   protected:
    ~Parameters() = default;
  };

  /// Who handles priority flow control (PFC).
  enum class Pfc : std::uint8_t {
    /// Pause frames reach the design like any other frame, and it builds its own.
    design,
    /// The MAC consumes pause frames and calls `set_paused`. It sends those that
    /// `pause_requests` asks for.
    mac_signals,
    /// As `mac_signals`, and the MAC also accepts no new frame while any priority is paused.
    mac_stalls
  };

  /// What the design can do. The tester stays within these limits.
  struct Capabilities {
    /// The path MTUs of a NIC. If this is empty, the tester finds them by calling `open`.
    std::vector<std::uint32_t> mtus;
    /// How many QPs a NIC can have open. If this is 0, the tester finds that by calling `open`.
    std::uint32_t qps = 0;
    /// The longest message of a NIC, in bytes. 0 means 2 GiB, which is the longest that RoCE has.
    std::uint64_t message_bytes = 0;
    Pfc pfc = Pfc::design;
  };

  /// The settings of a QP that `Qp` does not have.
  struct QpAttributes {
    /// How often a requester retransmits after a timeout or a sequence NAK, and after an RNR NAK.
    /// For `rnr_retry`, 7 means without limit.
    std::uint32_t retry_count = 7;
    std::uint32_t rnr_retry = 7;
    /// How many receive buffers a responder keeps posted, each of `Qp::message_bytes`. With none,
    /// it answers a SEND with an RNR NAK.
    std::uint32_t receive_buffers = 0;
    /// The length of the memory region that starts at the QP's own address.
    std::uint64_t region_bytes = 0;
  };

  /// Called once, before any other function, so the clock and the ports may depend on it. `seed`
  /// follows from the run's, and is for whatever the design draws at random. To refuse a value,
  /// throw a std::exception whose text names the key and the cure.
  virtual void configure(Parameters& /*parameters*/, std::uint64_t /*seed*/) {}
  virtual Capabilities capabilities() const { return {}; }
  /// Called when a port is cabled, before its first frame.
  virtual void link_up(std::size_t /*port*/, std::uint64_t /*bits_per_second*/) {}
  /// Called between `open` and `connect`.
  virtual void set_attributes(const Qp& /*qp*/, const QpAttributes& /*attributes*/) {}

  /// Where the MAC handles PFC, bit N of these masks is priority N. `set_paused` is called before a
  /// `tick` when the priorities that the peer has paused change. `pause_requests` is read after
  /// each `tick`, and the MAC keeps those priorities of the peer paused.
  virtual void set_paused(std::size_t /*port*/, std::uint8_t /*priorities*/) {}
  virtual std::uint8_t pause_requests(std::size_t /*port*/) const { return 0; }

  /// For ROCELAB_DESIGN: makes a `Class` if it derives from this class, and otherwise returns null.
  template <typename Class>
  static ConfigurableDesign* make_if_configurable() {
    if constexpr (std::is_base_of_v<ConfigurableDesign, Class>)
      return new Class();
    else
      return nullptr;
  }
};

}  // namespace rocelab::design

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Defines the library's entry points. The number in each symbol is that of its interface, which
/// later releases keep. Only the first is required.
#define ROCELAB_DESIGN(Class)                                                                     \
  extern "C" __attribute__((visibility("default"))) rocelab::design::Design* rocelab_design_1() { \
    return new (Class)();                                                                         \
  }                                                                                               \
  extern "C" __attribute__((visibility("default"))) rocelab::design::ConfigurableDesign*          \
  rocelab_configurable_design_1() {                                                               \
    return rocelab::design::ConfigurableDesign::make_if_configurable<Class>();                    \
  }
// NOLINTEND(bugprone-macro-parentheses)
