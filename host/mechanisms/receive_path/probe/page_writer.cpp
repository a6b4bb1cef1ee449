#include "mechanisms/receive_path/probe/page_writer.hpp"

#include "probing/experiment.hpp"

namespace rocelab {

std::optional<Sample> PageWriter::send_burst(std::uint64_t count, Duration rest,
                                             const std::function<std::uint64_t()>& next_page) {
  WriteBurst writes(link_);
  for (std::uint64_t index = 0; index < count; ++index) writes.add(0, next_page() * page_bytes);
  return writes.send(rest);
}

// A burst that is lost even after a long rest is too large for the receiver's buffer. Otherwise the
// bursts have piled up in it, and need more time between them.
void PageWriter::sweep(std::uint64_t first, std::uint64_t end) {
  while (first < end) {
    const std::uint64_t count = std::min(end - first, burst_packets_);
    const auto arrives = [&](Duration rest) {
      const auto burst = [&] {
        return send_burst(count, rest, [page = first]() mutable { return page++; });
      };
      return link_.retry_on_loss(burst).has_value();
    };
    if (!arrives(rest_)) {
      if (!arrives(answer_timeout)) {
        if (burst_packets_ <= WriteBurst::min_packets) link_.give_up_on_loss();
        burst_packets_ /= 2;
        continue;
      }
      rest_ = std::min(2 * rest_, answer_timeout);
    }
    first += count;
    pages_swept_ += count;
  }
}

bool PageWriter::lost_only_in_sweeps() {
  if (rest_ == shortest_rest) return false;
  link_.wait(answer_timeout);
  // The sweeps lost packets at half of their final rest, so this pace is faster still.
  for (std::uint64_t sent = 0; sent < pages_swept_; sent += burst_packets_) {
    if (!send_burst(burst_packets_, rest_ / 4, [] { return std::uint64_t{0}; })) return false;
  }
  return true;
}

// A miss may delay only the packets behind it, so the ACK that is timed is that of an empty WRITE
// that follows at once.
double PageWriter::time_write(std::uint64_t page) {
  std::optional<Sample> latency;
  // A buffer that a sweep has left full may drop the first try.
  for (const Duration rest : {shortest_rest, answer_timeout}) {
    if (latency) break;
    latency = link_.retry_on_loss([&] {
      WriteBurst writes(link_);
      writes.add(0, page * page_bytes);
      writes.add_empty(0);
      return writes.send(rest);
    });
  }
  if (!latency) link_.give_up_on_loss();
  evidence_ = std::move(latency->evidence);
  return std::chrono::duration<double, std::nano>(latency->low).count();
}

SpanLatencies PageWriter::time_random_writes(std::uint64_t pages, std::size_t count) {
  SpanLatencies timed{pages, std::vector<double>(count)};
  std::ranges::generate(timed.latencies, [&] { return time_write(random_.next() % pages); });
  return timed;
}

std::optional<Sample> PageWriter::time_random_burst(std::uint64_t pages) {
  return send_burst(burst_packets_, ReceiverLink::idle_time,
                    [&] { return random_.next() % pages; });
}

}  // namespace rocelab
