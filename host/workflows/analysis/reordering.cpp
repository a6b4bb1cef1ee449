// The part of Transfer that tells a packet which was overtaken from one which was lost.

#include <utility>

#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/reordering/traits.hpp"
#include "workflows/analysis/transfer.hpp"

namespace rocelab::analysis {

void Transfer::note_late_packet(const ResendStart& packet, Position end, const Transmission& tx,
                                const FrameTime& revealed_by) {
  SuspectedLoss* const suspect = suspects_.find(packet.position, false);
  const bool was_asked_for = suspect != nullptr && !suspect->filled && !suspect->first_resend();
  if (late_run_ && (late_run_->end != packet.position || was_asked_for)) end_late_run();
  if (!late_run_)
    late_run_ = std::make_unique<LateRun>(LateRun{.start = packet, .was_asked_for = was_asked_for});
  if (was_asked_for) suspect->filled = packet;
  late_run_->end = end;
  late_run_->last_time = packet.when.time;

  // The order of two packets is unknown if only taps with different clocks saw them.
  const Transmission* const next = requests_.after(tx.psn);
  const bool order_is_certain =
      !tx.has_estimated_time && (next == nullptr || !next->has_estimated_time);
  if (!order_is_certain && !late_run_->was_asked_for) return;
  const Position highest_end = tx.request.operation == RequestSummary::Operation::unknown
                                   ? next_response_.value_or(sent_end_)
                                   : sent_end_;
  late_run_->packets.add(
      {.packets = 1,
       .max_depth = static_cast<std::uint64_t>(std::max<Position>(highest_end - end, 1)),
       .max_delay = packet.when.since(revealed_by).value_or(Duration())});
  if (!first_late_packet_) first_late_packet_ = packet.when;
}

void Transfer::end_late_run() {
  const std::unique_ptr<LateRun> run = std::move(late_run_);
  if (!run) return;
  SuspectedLoss* const suspect =
      run->was_asked_for ? suspects_.find(run->start.position, false) : nullptr;
  (suspect != nullptr ? suspect->filled_packets : reordering_).add(run->packets);
}

std::optional<ResendStart> Transfer::resend_start_before(Position position, const FrameTime& now) {
  // No retransmission follows a gap at once, only to pause before its next packet.
  const auto is_too_prompt = [&](Duration delay) {
    return delay > 0ns && delay < 1us && now.time - late_run_->last_time > 4 * delay;
  };
  if (!late_run_ || late_run_->end != position ||
      now.time - late_run_->last_time >= max_reordering_delay ||
      is_too_prompt(late_run_->packets.max_delay)) {
    end_late_run();
    return {};
  }
  const std::unique_ptr<LateRun> run = std::move(late_run_);
  totals_.retransmitted += run->packets.packets;
  if (SuspectedLoss* const suspect = suspects_.find(run->start.position, false))
    suspect->filled.reset();
  return run->start;
}

void Transfer::note_late_response(SuspectedLoss& suspect) {
  if (std::exchange(suspect.came_late, true)) return;
  suspect.filled_packets = {.packets = 1, .max_depth = 1};
  --totals_.retransmitted;
}

void Transfer::decide_suspects(const FrameTime& now) {
  while (const std::optional<SuspectedLoss> suspect = suspects_.take_decided(now)) {
    decide(*suspect);
    // A run that still belongs to this suspect has no verdict left to wait for.
    if (late_run_ && late_run_->was_asked_for && late_run_->start.position == suspect->position) {
      totals_.retransmitted += late_run_->packets.packets;
      late_run_.reset();
    }
  }
}

void Transfer::decide(const SuspectedLoss& suspect) {
  if (suspect.repeats_nak && !suspect.resent) return;
  const bool was_late = suspect.came_late || suspect.was_delivered_before_resend(min_ack_delay_);
  const bool was_discarded = last_reordered_ && suspect.overtook(*last_reordered_);
  // If a tap saw the packet and the next tap never did, it was lost whatever its order.
  const bool is_reordering = (was_late || was_discarded) && !suspect.loss.hop;
  if (is_reordering) {
    reordering_.add(suspect.filled_packets);
    ++reordering_.naks;
    if (!was_discarded) {
      findings_.of(FindingKind::reordering)
          .note({suspect.gap, suspect.loss.evidence, suspect.asked}, suspect.loss.psn);
      Impairment impairment = suspect.loss.impairment;
      impairment.kind = Fault::reorder;
      impairment.round = 1;
      add_impairment(impairment);
    }
    last_reordered_ = std::make_unique<SuspectedLoss>(suspect);
  } else {
    note_loss(suspect.loss);
    asked_for_losses_ += suspect.loss.hop ? 0 : 1;
    totals_.retransmitted += suspect.filled_packets.packets;
  }
  if (suspect.is_response) return;

  const std::optional<ResendStart> resend =
      suspect.resent || is_reordering ? suspect.resent : suspect.filled;
  if (resend) {
    note_nak_recovery(suspect, *resend);
  } else if (suspect.resent_in_passing) {
    findings_.of(FindingKind::nak_recovery)
        .note({suspect.gap, suspect.asked, suspect.resent_in_passing}, suspect.loss.psn);
  }
  // The packets after the lost one had been sent, and were acknowledged without being sent again.
  if (resend && !is_reordering && resend->position == suspect.position && suspect.gap &&
      !resend->is_read_or_atomic && suspect.next_was_delivered && !suspect.next_was_resent &&
      suspect.sent_end > suspect.position + 1 && !selective_recovery_)
    selective_recovery_ = {suspect.asked, resend->when};
}

void Transfer::finish_reordering(Flow& flow) {
  flow.reordering = reordering_;
  // Where reordering drew many NAKs, the rest may well have the same cause beyond the capture
  // point.
  const auto is_plain_loss = [](const Finding& one) {
    return one.kind == FindingKind::loss && !one.hop;
  };
  std::uint64_t plain_losses = 0;
  for (const Finding& finding : findings_.all())
    plain_losses += is_plain_loss(finding) ? finding.count : 0;
  if (reordering_.naks >= 3 && plain_losses == asked_for_losses_ &&
      plain_losses <= 2 * reordering_.naks) {
    std::erase_if(findings_.all(), is_plain_loss);
    totals_.ambiguous_naks = plain_losses;
  }

  // A capture with holes may have missed the retransmissions, or the NAKs.
  if (totals_.missed + totals_.unexplained > 0) return;
  const auto reveal = [](TraitEvidence& host, Trait trait, const char* choice,
                         const FrameTime& from, const FrameTime& to) {
    host.note_value(trait, choice_named(trait, choice), from, to);
  };
  if (selective_recovery_) {
    const auto& [nak, resend] = *selective_recovery_;
    reveal(*requester_, trait::sender_recovery, "selective-repeat", nak, resend);
    reveal(*responder_, trait::receiver_out_of_order, "keep", nak, resend);
  }
  // A few swapped frames may be the capturing host's doing.
  constexpr std::uint64_t min_late_packets = 8;
  if (reordering_.packets >= min_late_packets && answers_seen_ && !last_nak_ && !round_start_ &&
      !next_response_)
    reveal(*responder_, trait::receiver_out_of_order, "accept", {}, first_late_packet_);
}

}  // namespace rocelab::analysis
