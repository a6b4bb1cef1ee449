#include "testbed/real/cm/rping.hpp"

#include "common/error.hpp"
#include "testbed/real/cm/message_qp.hpp"

namespace rocelab {
namespace {

/// Each SEND describes a buffer: its address, rkey and size. The server's SENDs are only signals.
constexpr std::size_t buffer_info_bytes = 16;
constexpr std::uint64_t client_address = std::uint64_t{1} << 32;
constexpr std::uint32_t client_rkey = 0x1000;

std::string encode_buffer_info(const Reth& buffer) {
  Frame bytes;
  append_big_endian(bytes, buffer.address, 8);
  append_big_endian(bytes, buffer.rkey, 4);
  append_big_endian(bytes, buffer.length, 4);
  return {bytes.begin(), bytes.end()};
}

/// A ping's text, as rping makes it: its number, a run of letters, and a final NUL.
Frame text_of(std::uint64_t ping, std::size_t size) {
  const std::string name = fmt::format("rdma-ping-{}: ", ping);
  Frame text(name.begin(), name.end());
  constexpr std::uint64_t letters = 'z' - 'A' + 1;
  for (std::uint64_t letter = ping; text.size() < size; ++letter)
    text.push_back(static_cast<std::uint8_t>('A' + letter % letters));
  text.resize(size);
  text.back() = 0;
  return text;
}

/// One rping session, with the tester as client or server.
class Rping {
 public:
  Rping(const Attachment& attachment, const HostSettings& settings, const Route& route,
        const Workload& workload)
      : settings_(settings),
        loop_(attachment.loop),
        workload_(workload),
        ping_bytes_(static_cast<std::uint32_t>(workload.message_size.count)),
        is_client_(workload.role == Role::receiver),
        memory_(std::make_shared<Frame>(std::size_t{2} * ping_bytes_)),
        manager_(attachment.port, route, workload, is_client_),
        qp_(attachment, manager_, route, workload.traffic_class,
            {.writes = is_client_,
             .reads = is_client_,
             .address = client_address,
             .length = {memory_->size()},
             .rkey = client_rkey,
             .memory = memory_}),
        tool_(attachment, settings, "rping",
              rping_command(settings, workload, std::to_string(manager_.port_number())), true) {}

  Duration play() {
    qp_.connect(tool_, 1);
    const Time start = loop_.now();
    for (std::uint64_t ping = 0; ping < workload_.messages; ++ping)
      is_client_ ? ping_as_client(ping) : ping_as_server(ping);
    const Duration elapsed = loop_.now() - start;
    tool_.await("acknowledge the last message", [&] { return qp_.idle() || qp_.closed(); });
    if (is_client_) {
      // rping's server fails if the disconnect arrives before the completion of its last SEND.
      loop_.run_for(100ms);
      manager_.disconnect();
    }
    tool_.await("disconnect", [&] { return qp_.closed(); });
    tool_.await_exit();
    return elapsed;
  }

 private:
  Reth await_buffer_info(const char* step) {
    tool_.await_bytes(step, qp_, buffer_info_bytes);
    const std::string message = qp_.take(buffer_info_bytes);
    const Frame bytes(message.begin(), message.end());
    return {big_endian(Octets(bytes).first(8)), uint32_at(bytes, 8), uint32_at(bytes, 12)};
  }

  void check(std::uint64_t ping, Octets received) const {
    if (std::ranges::equal(received, text_of(ping, ping_bytes_))) return;
    throw RunError("{}: the data of ping {} arrived corrupted; look for corruption on the path{}",
                   settings_.place, ping, tool_.output());
  }

  void ping_as_client(std::uint64_t ping) {
    std::ranges::copy(text_of(ping, ping_bytes_), memory_->begin());
    qp_.send(encode_buffer_info({client_address, client_rkey, ping_bytes_}));
    await_buffer_info("read a ping");
    qp_.send(encode_buffer_info({client_address + ping_bytes_, client_rkey, ping_bytes_}));
    await_buffer_info("write a ping back");
    check(ping, Octets(*memory_).last(ping_bytes_));
  }

  void ping_as_server(std::uint64_t ping) {
    const Reth source = await_buffer_info("offer a ping");
    qp_.post({.verb = Verb::read,
              .message_size = {ping_bytes_},
              .address = source.address,
              .rkey = source.rkey});
    qp_.send(encode_buffer_info({}));
    const Reth sink = await_buffer_info("say where the ping is to go");
    Frame text = qp_.take_read_data();
    check(ping, text);
    qp_.post({.verb = Verb::write,
              .message_size = {ping_bytes_},
              .address = sink.address,
              .rkey = sink.rkey,
              .payload = std::move(text)});
    qp_.send(encode_buffer_info({}));
  }

  const HostSettings& settings_;
  Loop& loop_;
  Workload workload_;
  std::uint32_t ping_bytes_;
  /// The tester is rping's client.
  bool is_client_;
  /// The client's buffer. The server READs the first half, and WRITEs the second.
  std::shared_ptr<Frame> memory_;
  ConnectionManager manager_;
  MessageQp qp_;
  Launch tool_;
};

}  // namespace

Words rping_command(const HostSettings& settings, const Workload& workload,
                    const std::string& port) {
  constexpr std::uint64_t max_pings = 1'000'000;
  if (workload.message_size < Bytes{32} || workload.message_size > Bytes{32U << 10} ||
      workload.messages > max_pings) {
    throw InputError(
        R"(rping takes up to {} messages of 32B to 32KiB; change "messages" or "message_size")",
        max_pings);
  }
  const bool host_is_client = workload.role == Role::sender;
  return {"rping", host_is_client ? "-c" : "-s",
          "-a",    to_text(host_is_client ? settings.tester : settings.address),
          "-p",    port,
          "-C",    std::to_string(workload.messages),
          "-S",    std::to_string(workload.message_size.count),
          "-V"};
}

Duration play_rping(const Attachment& attachment, const HostSettings& settings, const Route& route,
                    const Workload& workload) {
  return Rping(attachment, settings, route, workload).play();
}

}  // namespace rocelab
