#include "workflows/analysis/summary.hpp"

#include <set>

#include <fmt/format.h>

#include "workflows/analysis/alignment/aligner.hpp"
#include "workflows/analysis/display_filter.hpp"
#include "workflows/analysis/fairness.hpp"

namespace rocelab::analysis {
namespace {

std::string direction_filter(const FlowDirection& dir) {
  return fmt::format("{} && {} && infiniband.bth.destqp == {:#08x}", filter_of(dir.source, "src"),
                     filter_of(dir.destination, "dst"), number_of(dir.qp));
}

void add(Counts& sum, const Counts& more) {
  for (const CountField& field : count_fields()) sum.*field.member += more.*field.member;
}

std::string place_of(const Finding& finding, const Hop& hop) {
  const char* const what = finding.kind == FindingKind::spurious_resend ? "The ACK vanished"
                           : finding.kind == FindingKind::no_answer     ? "The requests vanish"
                                                                        : "That happened";
  return fmt::format("{} between {} and {}.", what, hop.from, hop.to);
}

/// Turns the state of each direction into the connections, flows and findings of an Analysis.
class Summary {
 public:
  explicit Summary(Analysis& analysis) : result_(analysis) {}

  const Doubts& doubts() const { return doubts_; }

  void add_connection(FlowDirection& dir) {
    FlowDirection* const back = dir.opposite;
    if (dir.frames + (back != nullptr ? back->frames : 0) == 0 || already_added_.contains(&dir))
      return;
    already_added_.insert(back);
    Connection& connection = result_.connections.emplace_back(
        Connection{.ends = {End{dir.source}, End{dir.destination, dir.qp}},
                   .pairing = dir.pairing,
                   .frames = dir.frames,
                   .counts = dir.counts,
                   .filter = direction_filter(dir)});
    if (back != nullptr) connection.ends[0].qp = back->qp;
    if (back != nullptr && back != &dir) {
      connection.frames += back->frames;
      add(connection.counts, back->counts);
      connection.filter = fmt::format("({}) || ({})", connection.filter, direction_filter(*back));
    }
    add_flow(dir.transfer, &dir, back, 0);
    if (back != nullptr && back != &dir) add_flow(back->transfer, back, &dir, 1);
    if (dir.unpaired) add_flow(*dir.unpaired, nullptr, &dir, 1);
    add(result_.totals, connection.counts);
  }

  void add_hosts(const std::map<IpAddress, Host>& hosts, Duration resolution) {
    for (const auto& [address, host] : hosts) {
      host.evidence.report(address, resolution, result_.traits);
      if (std::optional<Finding> collapse = host.goodput.collapse(address)) {
        collapse->filter = "infiniband && " + filter_of(address, "addr");
        result_.findings.push_back(std::move(*collapse));
      }
    }
    for (auto& [kind, competitors] : competitors_)
      add_finding(unfairness_among(std::move(competitors), result_.flows));
  }

  /// Reports the hops that changed the packets' class.
  void add_hops() {
    for (HopIndex index = 0; index < result_.hops.size(); ++index) {
      const Hop& hop = result_.hops[index];
      const auto add_rewrite = [&](FindingKind kind, const Hop::Rewrite& rewrite,
                                   const std::string& change) {
        if (rewrite.packets == 0) return;
        const auto [first, last] = std::ranges::minmax(rewrite.frames);
        result_.findings.push_back(
            {.kind = kind,
             .hop = index,
             .count = rewrite.packets,
             .frames = {first, last},
             .text =
                 fmt::format("Of {} packets from {} to {}, {} {}", hop.packets, to_text(hop.source),
                             to_text(hop.destination), rewrite.packets, change),
             .filter = filter_of(hop.source, "src") + " && " + filter_of(hop.destination, "dst")});
      };
      const auto [sent, received] = hop.dscp_rewritten.traffic_classes;
      add_rewrite(FindingKind::dscp_rewritten, hop.dscp_rewritten,
                  fmt::format("had their DSCP changed, the first from {} to {}. They may have left "
                              "the lossless class.",
                              sent >> 2, received >> 2));
      add_rewrite(FindingKind::ecn_cleared, hop.ecn_cleared,
                  "had their ECN bits cleared, so their receiver cannot learn of congestion.");
    }
  }

  /// Completes each finding's text and filter, and sorts the findings by severity and then by
  /// frame.
  void order_findings() {
    for (Finding& finding : result_.findings) {
      finding.text = describe(finding);
      if (finding.hop) finding.text += " " + place_of(finding, result_.hops.at(*finding.hop));
      if (finding.flow) {
        const Connection& connection = result_.connections[result_.flows[*finding.flow].connection];
        finding.filter = connection.filter;
        if (connection.pairing == Pairing::guess)
          finding.text += " Several QPs look alike, so the pairing of these two is a guess.";
      }
      finding.filter = fmt::format("({}) && frame.number >= {} && frame.number <= {}",
                                   finding.filter, finding.frames.front(), finding.frames.back());
    }
    std::ranges::stable_sort(result_.findings, {}, [](const Finding& finding) {
      return std::pair{finding.kind, finding.frames.front()};
    });
  }

 private:
  /// `forward` carries the flow's requests, and `back` its ACKs and responses. Either may be null.
  /// `requester` says which end of the connection that was added last is the requester: 0 or 1.
  void add_flow(Transfer& transfer, const FlowDirection* forward, const FlowDirection* back,
                std::size_t requester) {
    if (transfer.requests().empty() && !transfer.has_answers()) return;
    Connection& connection = result_.connections.back();
    const std::size_t index = result_.flows.size();
    Flow& flow = result_.flows.emplace_back(Flow{.connection = result_.connections.size() - 1,
                                                 .requester = connection.ends.at(requester),
                                                 .responder = connection.ends.at(1 - requester)});
    if (forward != nullptr) flow.service = forward->service;
    if (forward != nullptr) flow.placement = forward->placement;
    const bool is_guess = connection.pairing == Pairing::guess;
    const Transfer::Totals totals = transfer.finish(flow, !is_guess);
    connection.counts.retransmitted += totals.retransmitted;
    connection.counts.missed_by_capture += totals.missed;
    connection.counts.reordered += flow.reordering.packets;
    result_.capture.unexplained += totals.unexplained;
    result_.capture.reordered += flow.reordering.naks == 0 ? flow.reordering.packets : 0;
    doubts_.ambiguous_naks += totals.ambiguous_naks;
    doubts_.out_of_sequence += totals.out_of_sequence;
    if (forward != nullptr) forward->request_progress.describe(flow, totals.absent_data);
    if (back != nullptr) back->response_progress.describe(flow, totals.absent_responses);
    if (back != nullptr) doubts_.stale_answers += back->stale_answers;
    if (back != nullptr && holds_unmatched_copies(*back, totals.retransmitted, flow.packets)) {
      ++doubts_.flows_with_unmatched_copies;
      return;
    }
    for (Finding& finding : transfer.findings().all()) {
      // Another QP's ACKs say nothing about this one's latency.
      if (!is_guess || finding.kind != FindingKind::latency_inflation)
        add_finding(std::move(finding), index);
    }
    add_congestion(index, forward, back, totals.missed > 0);
  }

  /// Adds what the flow's marks and CNPs show, and enters it among the competitors for its
  /// receiver.
  void add_congestion(std::size_t index, const FlowDirection* forward, const FlowDirection* back,
                      bool has_holes) {
    Flow& flow = result_.flows[index];
    const bool is_read = flow.verb == Verb::read;
    const FlowDirection* const data_path = is_read ? back : forward;
    const FlowDirection* const cnp_path = is_read ? forward : back;
    const FlowDirection& header_source =
        data_path != nullptr && data_path->traffic_class ? *data_path : *cnp_path;
    flow.service = header_source.service;
    flow.vlan = header_source.vlan;
    flow.traffic_class = header_source.traffic_class.value_or(0);
    if (cnp_path != nullptr) flow.cnps = cnp_path->cnps;
    if (data_path == nullptr) return;
    flow.marks = data_path->congestion.marks();
    add_finding(data_path->congestion.ignored_cnps(flow.cnps), index);
    // A receiver may rate-limit CNPs per port rather than per QP, so a CNP on any of its QPs shows
    // that it reacts to marks.
    if (const Host& sink_host = *data_path->destination_host;
        !sink_host.sends_cnps && cnp_path != nullptr && cnp_path->frames > 0) {
      const std::optional<Finding> unanswered =
          data_path->congestion.unanswered_marks(sink_host.last_sent);
      // A short burst of marks draws a few CNPs at most, which a capture with holes may have
      // missed.
      const bool may_be_hole = has_holes && flow.marks.last.time - flow.marks.first.time < 100us;
      if (!may_be_hole) add_finding(unanswered, index);
      doubts_.unanswered_marks += may_be_hole && unanswered ? flow.marks.count : 0;
    }

    const ByteProgress& progress =
        is_read ? data_path->response_progress : data_path->request_progress;
    // A flow of so few packets has no steady rate whose fairness could be judged.
    if (progress.packets() < 32) return;
    competitors_[{flow.sink().address, flow.verb, flow.message_size, flow.traffic_class >> 2}]
        .push_back(
            {index, &progress, flow.marks.count + flow.cnps.count + flow.impairment_count > 0});
  }

  /// Whether the flow is in the capture twice, from taps whose clocks are too far apart to be
  /// aligned. Old answers then keep coming, which no responder sends.
  bool holds_unmatched_copies(const FlowDirection& answers, std::uint64_t retransmitted,
                              std::uint64_t packets) const {
    return result_.frames > Aligner::window_frames / 2 && answers.stale_answers >= 64 &&
           8 * answers.stale_answers >= answers.frames && 4 * retransmitted >= packets;
  }

  void add_finding(std::optional<Finding> finding, std::optional<std::size_t> flow = {}) {
    if (!finding || finding->frames.empty()) return;
    if (flow) finding->flow = flow;
    result_.findings.push_back(std::move(*finding));
  }

  Analysis& result_;
  Doubts doubts_;
  std::set<const FlowDirection*> already_added_;
  /// Groups of similar flows, keyed by receiving host, verb, message size and DSCP.
  std::map<std::tuple<IpAddress, Verb, Bytes, int>, std::vector<Competitor>> competitors_;
};

}  // namespace

Doubts summarize(DirectionTable& directions, Duration resolution, Analysis& analysis) {
  Summary summary(analysis);
  for (FlowDirection& dir : directions.all()) summary.add_connection(dir);
  summary.add_hosts(directions.hosts(), resolution);
  summary.add_hops();
  summary.order_findings();
  return summary.doubts();
}

}  // namespace rocelab::analysis
