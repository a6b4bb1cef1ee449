#include "sim/linux_wire.hpp"

#include <array>
#include <cstring>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "common/error.hpp"
#include "common/files.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::sim {
namespace {

using std::chrono::steady_clock;
using std::chrono::system_clock;

// The socket's receive buffer must hold all the frames that arrive while the simulation is busy.
constexpr int socket_buffer_bytes = 256 << 20;

template <typename Value>
bool set_option(int socket, int level, int name, const Value& value) {
  return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

template <typename Value>
Value control_value(cmsghdr* header) {
  Value value{};
  std::memcpy(&value, CMSG_DATA(header), sizeof value);
  return value;
}

}  // namespace

/// A raw packet socket that bridges one cable end to one Linux interface.
class LinuxWire::Socket {
 public:
  Socket(Io& io, steady_clock::time_point origin, Lag& lag, Cable::End& end, std::string interface)
      : end_(end),
        link_(end),
        interface_(std::move(interface)),
        descriptor_(io),
        origin_(origin),
        lag_(lag) {
    open();
    link_.on_arrival([this](const Arrival& arrival) { send(arrival); });
  }

  /// Makes the I/O context's `run_one` return when a frame arrives.
  void wake_on_arrival() {
    descriptor_.async_wait(boost::asio::posix::stream_descriptor::wait_read,
                           [](const auto& /*error*/) {});
  }
  void stop_waking() { descriptor_.cancel(); }

  /// Puts every queued frame on the cable, and returns whether there was any.
  bool receive_all() {
    bool any = false;
    while (receive_one()) any = true;
    return any;
  }

  std::uint64_t dropped() {
    tpacket_stats statistics{};
    socklen_t size = sizeof statistics;
    if (::getsockopt(fd(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size) == 0)
      dropped_ += statistics.tp_drops;
    return dropped_;
  }

  std::optional<std::string> invalidity() {
    if (dropped() == 0) return {};
    return fmt::format(
        "the kernel dropped {} frames on {}; send less at once, with a window or a rate", dropped_,
        interface_);
  }

 private:
  int fd() { return descriptor_.native_handle(); }
  Time wall_time() const { return Time(steady_clock::now() - origin_); }

  [[noreturn]] void fail(const char* action, const char* cure) const {
    throw RunError("tester.interface: cannot {} {}: {}; {}", action, interface_, error_text(errno),
                   cure);
  }

  void open() {
    const auto index = static_cast<int>(::if_nametoindex(interface_.c_str()));
    if (index == 0) fail("find", "name an interface that ip link lists in this network namespace");
    // With protocol 0, the socket receives nothing until it is bound to the interface.
    const int socket = ::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (socket < 0) fail("open", "run as root, or give rocelab the capability CAP_NET_RAW");
    descriptor_.assign(socket);

    ifreq request{};
    interface_.copy(request.ifr_name, IFNAMSIZ - 1);
    if (::ioctl(socket, SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_UP) == 0) {
      errno = ENETDOWN;
      fail("use", "bring it up with ip link set");
    }
    // The tester's MAC address is not the interface's, so it needs promiscuous mode.
    const packet_mreq promiscuous{.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC};
    const sockaddr_ll address{
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = index};
    if (!set_option(socket, SOL_SOCKET, SO_RCVBUFFORCE, socket_buffer_bytes)) {
      set_option(socket, SOL_SOCKET, SO_RCVBUF, socket_buffer_bytes);
    }
    const bool ready =
        set_option(socket, SOL_SOCKET, SO_TIMESTAMPNS, 1) &&
        set_option(socket, SOL_PACKET, PACKET_AUXDATA, 1) &&
        set_option(socket, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1) &&
        set_option(socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, promiscuous) &&
        ::bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    if (!ready) fail("listen on", "use an Ethernet interface, on Linux 4.20 or later");
  }

  void send(const Arrival& arrival) {
    if (arrival.bad_fcs) return;
    if (::send(fd(), arrival.frame.data(), arrival.frame.size(), 0) < 0) {
      if (errno == EMSGSIZE) fail("send a frame on", "raise its MTU, or lower flow.mtu");
      if (errno != ENOBUFS && errno != EAGAIN && errno != EINTR)
        fail("send on", "check that it is up");
      ++dropped_;
    }
    lag_.sending = std::max(lag_.sending, wall_time() - arrival.last_bit);
  }

  /// Returns false if the socket had no frame.
  bool receive_one() {
    iovec data{buffer_.data(), buffer_.size()};
    alignas(cmsghdr) std::array<char, 256> control{};
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    const ssize_t size = ::recvmsg(fd(), &message, MSG_DONTWAIT);
    if (size < 0 && errno != EAGAIN && errno != EINTR) fail("receive on", "check that it is up");
    if (size < 0) return false;
    // Skip runts, and oversized frames such as TCP segments that the kernel has merged.
    if ((message.msg_flags & MSG_TRUNC) != 0 || size < ssize_t{ethernet::header}) return true;

    Frame frame(buffer_.begin(), buffer_.begin() + size);
    Time timestamp = wall_time();
    for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
         header = CMSG_NXTHDR(&message, header)) {
      if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_TIMESTAMPNS) {
        timestamp = time_of(control_value<timespec>(header));
      } else if (header->cmsg_level == SOL_PACKET && header->cmsg_type == PACKET_AUXDATA) {
        restore_vlan_tag(frame, control_value<tpacket_auxdata>(header));
      }
    }
    frame.resize(std::max(frame.size(), ethernet::shortest));
    const Time first_bit = std::max({timestamp, end_.world().now(), end_.free_at()});
    lag_.receiving = std::max(lag_.receiving, first_bit - timestamp);
    end_.send(std::make_shared<WireFrame>(WireFrame{std::move(frame)}), first_bit);
    return true;
  }

  /// Converts a kernel timestamp to simulated time. The kernel uses the system clock, which may be
  /// stepped, so only the timestamp's age is used.
  Time time_of(const timespec& timestamp) const {
    const Time now = wall_time();
    const auto age = system_clock::now().time_since_epoch() -
                     std::chrono::seconds(timestamp.tv_sec) -
                     std::chrono::nanoseconds(timestamp.tv_nsec);
    // If the thread was descheduled between reading the two clocks, the age is wrong, so try again.
    if (wall_time() - now > 20us) return time_of(timestamp);
    return now - std::clamp<std::chrono::nanoseconds>(age, 0ns, 24h);
  }

  /// The kernel strips a VLAN tag and reports it separately. Put it back after the two MACs.
  static void restore_vlan_tag(Frame& frame, const tpacket_auxdata& extra) {
    if ((extra.tp_status & TP_STATUS_VLAN_VALID) == 0) return;
    Frame tag;
    append_big_endian(tag, (unsigned{extra.tp_vlan_tpid} << 16) | extra.tp_vlan_tci, 4);
    frame.insert(frame.begin() + 12, tag.begin(), tag.end());
  }

  Cable::End& end_;
  CableLink link_;
  std::string interface_;
  boost::asio::posix::stream_descriptor descriptor_;
  /// The wall-clock time at which simulated time was zero.
  steady_clock::time_point origin_;
  Lag& lag_;
  std::uint64_t dropped_ = 0;
  std::array<std::uint8_t, ethernet::longest - ethernet::vlan_tag> buffer_{};
};

/// Paces the World by the wall clock, and receives frames while it waits.
class LinuxWire::WallClock final : public RealTimeSource {
 public:
  explicit WallClock(World& world) : world_(world) { world.set_real_time(this); }
  ~WallClock() override { world_.set_real_time(nullptr); }

  Time wait_until(Time time) override {
    // Limit the wait, so that a signal is noticed soon.
    const Duration wait = std::min<Duration>(time - now(), 50ms);
    io.restart();
    if (io.poll() == 0 && wait > Duration::zero()) {
      // A poll that finds no work stops the context, and the wait would then spin.
      io.restart();
      timer_.expires_after(std::chrono::ceil<std::chrono::nanoseconds>(wait));
      timer_.async_wait([](const auto& /*error*/) {});
      for (Socket& socket : sockets) socket.wake_on_arrival();
      // Asio reports only new arrivals, so first read the frames that are already queued.
      if (!receive_all()) io.run_one();
      timer_.cancel();
      for (Socket& socket : sockets) socket.stop_waking();
      io.poll();
    }
    const Time known_until = now();
    receive_all();
    return known_until;
  }

  Io io{1};
  steady_clock::time_point origin = steady_clock::now();
  Lag lag;
  std::deque<Socket> sockets;

 private:
  Time now() const { return Time(steady_clock::now() - origin); }

  bool receive_all() {
    bool any = false;
    for (Socket& socket : sockets) any = socket.receive_all() || any;
    return any;
  }

  World& world_;
  boost::asio::steady_timer timer_{io};
};

LinuxWire::LinuxWire(World& world) : clock_(std::make_unique<WallClock>(world)) {}

LinuxWire::~LinuxWire() = default;

void LinuxWire::join(Cable::End& end, const std::string& interface) {
  clock_->sockets.emplace_back(clock_->io, clock_->origin, clock_->lag, end, interface);
}

Io& LinuxWire::io() { return clock_->io; }
Lag LinuxWire::lag() const { return clock_->lag; }
void LinuxWire::forget_lag() { clock_->lag = {}; }

std::uint64_t LinuxWire::dropped() {
  std::uint64_t count = 0;
  for (Socket& socket : clock_->sockets) count += socket.dropped();
  return count;
}

std::optional<std::string> LinuxWire::invalidity() {
  for (Socket& socket : clock_->sockets) {
    if (auto reason = socket.invalidity()) return reason;
  }
  return {};
}

}  // namespace rocelab::sim
