#include "mechanisms/cnp/probe/marks.hpp"

namespace rocelab {
namespace {

Train train_of_marks(ReceiverLink& link, std::size_t qp, std::uint32_t marks, Duration gap) {
  Train train = link.new_writes(qp, marks);
  train.ack_last = false;
  train.pace = gap;
  return train;
}

/// Marks the packets that `send` sends on `qps`, and collects the CNPs. The ACK of a later,
/// unmarked packet shows that every mark arrived.
MarkTrial collect_cnps(ReceiverLink& link, const std::vector<std::size_t>& qps,
                       const std::function<void()>& send) {
  Rig& rig = link.rig();
  std::optional<MarkTrial> result = link.retry_on_loss([&]() -> std::optional<MarkTrial> {
    link.idle(ReceiverLink::idle_time);
    link.mark_all();
    send();
    // The last CNP may be deferred by an interval, on top of its delay.
    rig.await([] { return false; }, 2 * ReceiverLink::idle_time);
    rig.port(0).clear_rules();
    MarkTrial trial{link.trace().all(Direction::sent),
                    link.trace().matching(Direction::received, &Packet::is_cnp), rig.lag()};
    bool all_arrived = true;
    for (const std::size_t qp : qps) {
      link.send({link.new_writes(qp)});
      if (link.await_ack(qp)) continue;
      link.recover_losses(qp);
      all_arrived = false;
    }
    return all_arrived ? std::optional(std::move(trial)) : std::nullopt;
  });
  if (!result) link.give_up_on_loss();
  return std::move(*result);
}

}  // namespace

std::vector<Duration> MarkTrial::cnp_gaps() const {
  std::vector<Duration> gaps;
  for (std::size_t index = 1; index < cnps.size(); ++index)
    gaps.push_back(cnps[index].first_bit - cnps[index - 1].first_bit);
  return gaps;
}

std::vector<Evidence> MarkTrial::evidence() const {
  std::vector<Evidence> frames{evidence_of(marks[0]), evidence_of(marks[1])};
  for (std::size_t index = 0; index < std::min<std::size_t>(cnps.size(), 2); ++index)
    frames.push_back(evidence_of(cnps[index]));
  return frames;
}

MarkTrial send_marks(ReceiverLink& link, const std::vector<std::size_t>& qps, std::uint32_t marks,
                     Duration gap) {
  return collect_cnps(link, qps, [&] {
    std::vector<Train> trains;
    trains.reserve(qps.size());
    for (const std::size_t qp : qps) trains.push_back(train_of_marks(link, qp, marks, gap));
    link.send(trains);
  });
}

MarkTrial send_mark_pairs(ReceiverLink& link, std::uint32_t pairs, Duration gap, Duration rest) {
  return collect_cnps(link, {0}, [&] {
    for (std::uint32_t pair = 0; pair < pairs; ++pair) {
      link.send({train_of_marks(link, /*qp=*/0, /*marks=*/2, gap)});
      link.wait(rest);
    }
  });
}

}  // namespace rocelab
