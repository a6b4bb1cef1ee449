#include <set>

#include <fmt/format.h>

#include "workflows/analysis/fairness.hpp"
#include "workflows/analysis/flow_direction.hpp"

namespace rocelab::analysis {
namespace {

std::string filter_of(const IpAddress& address, const char* field) {
  return fmt::format("{}.{} == {}", address.version() == IpVersion::v4 ? "ip" : "ipv6", field,
                     to_text(address));
}

std::string filter_of(const FlowDirection& dir) {
  return fmt::format("{} && {} && infiniband.bth.destqp == {:#08x}", filter_of(dir.source, "src"),
                     filter_of(dir.destination, "dst"), number_of(dir.qp));
}

void add(Counts& sum, const Counts& more) {
  for (const CountField& field : count_fields()) sum.*field.member += more.*field.member;
}

/// Turns the state of each direction into the connections, flows and findings of an Analysis.
class Summary {
 public:
  explicit Summary(Analysis& analysis) : result_(analysis) {}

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
                   .filter = filter_of(dir)});
    if (back != nullptr) connection.ends[0].qp = back->qp;
    if (back != nullptr && back != &dir) {
      connection.frames += back->frames;
      add(connection.counts, back->counts);
      connection.filter = fmt::format("({}) || ({})", connection.filter, filter_of(*back));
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

  /// Completes each finding's text and filter, and sorts the findings by severity and then by
  /// frame.
  void order_findings() {
    for (Finding& finding : result_.findings) {
      finding.text = describe(finding);
      if (finding.flow)
        finding.filter = result_.connections[result_.flows[*finding.flow].connection].filter;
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
    const auto [missed, unexplained, reordered] =
        transfer.finish(flow, connection.pairing != Pairing::guess);
    connection.counts.missed_by_capture += missed;
    result_.capture.unexplained += unexplained;
    result_.capture.reordered += reordered;
    for (Finding& finding : transfer.findings().all()) add_finding(std::move(finding), index);
    if (forward != nullptr) forward->request_progress.describe(flow);
    if (back != nullptr) back->response_progress.describe(flow);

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
        !sink_host.sends_cnps && cnp_path != nullptr && cnp_path->frames > 0)
      add_finding(data_path->congestion.unanswered_marks(sink_host.last_sent), index);

    const ByteProgress& progress =
        is_read ? data_path->response_progress : data_path->request_progress;
    // A flow of so few packets has no steady rate whose fairness could be judged.
    if (progress.packets() < 32) return;
    competitors_[{flow.sink().address, flow.verb, flow.message_size, flow.traffic_class >> 2}]
        .push_back(
            {index, &progress, flow.marks.count + flow.cnps.count + flow.impairment_count > 0});
  }

  void add_finding(std::optional<Finding> finding, std::optional<std::size_t> flow = {}) {
    if (!finding || finding->frames.empty()) return;
    if (flow) finding->flow = flow;
    result_.findings.push_back(std::move(*finding));
  }

  Analysis& result_;
  std::set<const FlowDirection*> already_added_;
  /// Groups of similar flows, keyed by receiving host, verb, message size and DSCP.
  std::map<std::tuple<IpAddress, Verb, Bytes, int>, std::vector<Competitor>> competitors_;
};

/// If every ICRC is wrong and yet the packets were acknowledged, the capture was rewritten after
/// the fact. The bad ICRCs are then a warning, and not a finding.
void handle_rewritten_capture(Analysis& found) {
  const bool answered = std::ranges::any_of(
      found.flows, [](const Flow& flow) { return flow.requests_seen && flow.answers_seen; });
  if (found.icrc.ok > 0 || found.icrc.bad == 0 || !answered) return;
  std::erase_if(found.findings,
                [](const Finding& finding) { return finding.kind == FindingKind::bad_icrc; });
  found.warnings.emplace_back(
      "Every ICRC is wrong, yet the packets were answered: the capture has been rewritten, as by "
      "an anonymiser.");
}

void add_warnings(Analysis& found) {
  const auto warn = [&](std::uint64_t count, const std::string& text) {
    if (count > 0) found.warnings.push_back(fmt::format("{}: {}.", text, count));
  };
  const auto& capture = found.capture;
  warn(found.unsupported.roce_v1, "RoCE v1 is not supported; frames left out");
  warn(found.unsupported.infiniband, "Native InfiniBand is not supported; frames left out");
  warn(found.unsupported.link_type, "A link type is not supported; frames left out");
  warn(found.unsupported.opcode, "RD, XRC and unknown opcodes are not supported; frames left out");
  warn(capture.unreadable, "Capture at least 128 bytes of each frame; truncated headers");
  warn(capture.dropped_by_capturer, "Frames that the file says were dropped in capturing");
  warn(capture.dropped_by_mirror, "Frames that ERSPAN's sequence numbers show to be missing");
  warn(found.totals.missed_by_capture, "Packets that the capture missed, and the network did not");
  warn(capture.unexplained, "Missing packets that either the network or the capture may have lost");
  warn(capture.doubled, "Frames that the capture holds twice, and that are counted once");
  warn(capture.reordered, "Packets that arrived out of order without causing a NAK");
  const std::string frames = fmt::format("{}", fmt::join(capture.clock.frames, ", "));
  warn(capture.clock.back + capture.clock.forward,
       fmt::format(
           "Delays are not measured across frame {}, where the clock {}; occurrences", frames,
           capture.clock.forward == 0 ? "steps back"
                                      : "steps, or all traffic stalls for no visible reason"));
  if (found.roce_frames == 0 && found.totals.pfc_frames == 0) {
    found.warnings.emplace_back(
        "There is no RoCEv2 frame. An RNIC's frames bypass its host's kernel: capture on a mirror "
        "port, or on the RDMA device.");
  }
}

}  // namespace

void summarize(DirectionTable& directions, Duration resolution, Analysis& analysis) {
  Summary summary(analysis);
  for (FlowDirection& dir : directions.all()) summary.add_connection(dir);
  summary.add_hosts(directions.hosts(), resolution);
  summary.order_findings();
  handle_rewritten_capture(analysis);
  add_warnings(analysis);
}

}  // namespace rocelab::analysis
