#include "connect/rping.hpp"

#include "base/error.hpp"
#include "connect/messenger.hpp"

namespace rocelab {
namespace {

/// Each SEND names a buffer: its address, key and size. The server's are only signals.
constexpr std::size_t notice_bytes = 16;
constexpr std::uint64_t client_address = std::uint64_t{1} << 32;
constexpr std::uint32_t client_key = 0x1000;

std::string notice_of(const Reth& buffer) {
  Frame bytes;
  append_big_endian(bytes, buffer.address, 8);
  append_big_endian(bytes, buffer.rkey, 4);
  append_big_endian(bytes, buffer.length, 4);
  return {bytes.begin(), bytes.end()};
}

/// A ping's text names it, runs through the letters, and ends with its only NUL.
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

class Rping {
 public:
  Rping(const Attachment& attachment, const HostSettings& settings, const Route& route,
        const Workload& workload)
      : settings_(settings),
        loop_(attachment.loop),
        workload_(workload),
        size_(static_cast<std::uint32_t>(workload.message_size.count)),
        client_(workload.role == Role::receiver),
        memory_(std::make_shared<Frame>(std::size_t{2} * size_)),
        manager_(attachment.port, route, workload, client_),
        qp_(attachment, manager_, route, workload.traffic_class,
            {.writes = client_,
             .reads = client_,
             .address = client_address,
             .length = {memory_->size()},
             .rkey = client_key,
             .memory = memory_}),
        tool_(attachment, settings, "rping",
              rping_command(settings, workload, std::to_string(manager_.port_number())), true) {}

  Duration play() {
    qp_.connect(tool_, 1);
    const Time start = loop_.now();
    for (std::uint64_t ping = 0; ping < workload_.messages; ++ping)
      client_ ? ask(ping) : serve(ping);
    const Duration elapsed = loop_.now() - start;
    tool_.await("acknowledge the last message", [&] { return qp_.idle() || qp_.closed(); });
    if (client_) {
      // The server takes it badly if the end comes before it has seen its last SEND complete.
      loop_.run_for(100ms);
      manager_.disconnect();
    }
    tool_.await("disconnect", [&] { return qp_.closed(); });
    tool_.await_exit();
    return elapsed;
  }

 private:
  Reth await_notice(const char* step) {
    tool_.await_bytes(step, qp_, notice_bytes);
    const std::string notice = qp_.take(notice_bytes);
    const Frame bytes(notice.begin(), notice.end());
    return {big_endian(Octets(bytes).first(8)),
            static_cast<std::uint32_t>(big_endian(Octets(bytes).subspan(8, 4))),
            static_cast<std::uint32_t>(big_endian(Octets(bytes).last(4)))};
  }

  void check(std::uint64_t ping, Octets came) const {
    if (std::ranges::equal(came, text_of(ping, size_))) return;
    throw RunError("{}: the data of ping {} came changed; look for corruption on the way{}",
                   settings_.place, ping, tool_.output());
  }

  void ask(std::uint64_t ping) {
    std::ranges::copy(text_of(ping, size_), memory_->begin());
    qp_.send(notice_of({client_address, client_key, size_}));
    await_notice("read a ping");
    qp_.send(notice_of({client_address + size_, client_key, size_}));
    await_notice("write a ping back");
    check(ping, Octets(*memory_).last(size_));
  }

  void serve(std::uint64_t ping) {
    const Reth source = await_notice("offer a ping");
    qp_.post({.verb = Verb::read,
              .message_size = {size_},
              .address = source.address,
              .rkey = source.rkey});
    qp_.send(notice_of({}));
    const Reth sink = await_notice("say where the ping is to go");
    Frame text = qp_.take_read();
    check(ping, text);
    qp_.post({.verb = Verb::write,
              .message_size = {size_},
              .address = sink.address,
              .rkey = sink.rkey,
              .payload = std::move(text)});
    qp_.send(notice_of({}));
  }

  const HostSettings& settings_;
  Loop& loop_;
  Workload workload_;
  std::uint32_t size_;
  /// The tester is.
  bool client_;
  std::shared_ptr<Frame> memory_;
  ConnectionManager manager_;
  Messenger qp_;
  Launch tool_;
};

}  // namespace

Words rping_command(const HostSettings& settings, const Workload& workload,
                    const std::string& port) {
  constexpr std::uint64_t most_pings = 1'000'000;
  if (workload.message_size < Bytes{32} || workload.message_size > Bytes{32U << 10} ||
      workload.messages > most_pings) {
    throw InputError(
        "rping takes up to {} messages of 32B to 32KiB; change messages or message_size",
        most_pings);
  }
  const bool client = workload.role == Role::sender;
  return {"rping", client ? "-c" : "-s",
          "-a",    to_text(client ? settings.tester : settings.address),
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
