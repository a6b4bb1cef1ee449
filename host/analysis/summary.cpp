#include "analysis/summary.hpp"

#include <set>

#include <fmt/format.h>

#include "analysis/fairness.hpp"

namespace rocelab::analysis {
namespace {

std::string filter_of(const IpAddress& address, const char* field) {
  return fmt::format("{}.{} == {}", address.version() == IpVersion::v4 ? "ip" : "ipv6", field,
                     to_text(address));
}

std::string filter_of(const Way& way) {
  return fmt::format("{} && {} && infiniband.bth.destqp == {:#08x}", filter_of(way.source, "src"),
                     filter_of(way.destination, "dst"), number_of(way.qp));
}

void add(Counts& sum, const Counts& more) {
  for (const CountField& field : count_fields()) sum.*field.member += more.*field.member;
}

class Summary {
 public:
  explicit Summary(Analysis& analysis) : found_(analysis) {}

  void add_connection(Way& way) {
    Way* const back = way.opposite;
    if (way.frames + (back != nullptr ? back->frames : 0) == 0 || done_.contains(&way)) return;
    done_.insert(back);
    Connection& connection = found_.connections.emplace_back(
        Connection{.ends = {End{way.source}, End{way.destination, way.qp}},
                   .pairing = way.pairing,
                   .frames = way.frames,
                   .counts = way.counts,
                   .filter = filter_of(way)});
    if (back != nullptr) connection.ends[0].qp = back->qp;
    if (back != nullptr && back != &way) {
      connection.frames += back->frames;
      add(connection.counts, back->counts);
      connection.filter = fmt::format("({}) || ({})", connection.filter, filter_of(*back));
    }
    add_flow(way.asked, &way, back, 0);
    if (back != nullptr && back != &way) add_flow(back->asked, back, &way, 1);
    if (way.orphan) add_flow(*way.orphan, nullptr, &way, 1);
    add(found_.totals, connection.counts);
  }

  void add_hosts(const std::map<IpAddress, Host>& hosts, Duration resolution) {
    for (const auto& [address, host] : hosts) {
      host.clues.report(address, resolution, found_.traits);
      if (std::optional<Finding> collapse = host.intake.collapse(address)) {
        collapse->filter = "infiniband && " + filter_of(address, "addr");
        found_.findings.push_back(std::move(*collapse));
      }
    }
    for (auto& [kind, rivals] : rivals_)
      add_finding(unfairness_among(std::move(rivals), found_.flows));
  }

  void order_findings() {
    for (Finding& finding : found_.findings) {
      finding.text = describe(finding);
      if (finding.flow)
        finding.filter = found_.connections[found_.flows[*finding.flow].connection].filter;
      finding.filter = fmt::format("({}) && frame.number >= {} && frame.number <= {}",
                                   finding.filter, finding.frames.front(), finding.frames.back());
    }
    std::ranges::stable_sort(found_.findings, {}, [](const Finding& finding) {
      return std::pair{finding.kind, finding.frames.front()};
    });
  }

 private:
  /// `forth` carries its requests and `back` its answers. Either may be null.
  void add_flow(Transfer& transfer, const Way* forth, const Way* back, std::size_t requester) {
    if (transfer.requests().empty() && !transfer.has_answers()) return;
    Connection& connection = found_.connections.back();
    const std::size_t index = found_.flows.size();
    Flow& flow = found_.flows.emplace_back(Flow{.connection = found_.connections.size() - 1,
                                                .requester = connection.ends.at(requester),
                                                .responder = connection.ends.at(1 - requester)});
    const auto [missed, unexplained, reordered] =
        transfer.finish(flow, connection.pairing != Pairing::guess);
    connection.counts.missed_by_capture += missed;
    found_.capture.unexplained += unexplained;
    found_.capture.reordered += reordered;
    for (Finding& finding : transfer.findings().all()) add_finding(std::move(finding), index);
    if (forth != nullptr) forth->request_progress.describe(flow);
    if (back != nullptr) back->response_progress.describe(flow);

    const bool reads = flow.verb == Verb::read;
    const Way* const carrier = reads ? back : forth;
    const Way* const signaller = reads ? forth : back;
    const Way& seen = carrier != nullptr && carrier->traffic_class ? *carrier : *signaller;
    flow.service = seen.service;
    flow.vlan = seen.vlan;
    flow.traffic_class = seen.traffic_class.value_or(0);
    if (signaller != nullptr) flow.cnps = signaller->cnps;
    if (carrier == nullptr) return;
    flow.marks = carrier->feedback.marks();
    add_finding(carrier->feedback.unheeded_cnps(flow.cnps), index);
    // A receiver may limit its CNPs by the port, so any one of them clears it.
    if (const Host& sink = *carrier->destination_host;
        !sink.sends_cnps && signaller != nullptr && signaller->frames > 0)
      add_finding(carrier->feedback.unanswered_marks(sink.last_sent), index);

    const Progress& progress = reads ? carrier->response_progress : carrier->request_progress;
    if (progress.packets() < 32) return;
    rivals_[{flow.sink().address, flow.verb, flow.message_size, flow.traffic_class >> 2}].push_back(
        {index, &progress, flow.marks.count + flow.cnps.count + flow.trigger_count > 0});
  }

  void add_finding(std::optional<Finding> finding, std::optional<std::size_t> flow = {}) {
    if (!finding || finding->frames.empty()) return;
    if (flow) finding->flow = flow;
    found_.findings.push_back(std::move(*finding));
  }

  Analysis& found_;
  std::set<const Way*> done_;
  std::map<std::tuple<IpAddress, Verb, Bytes, int>, std::vector<Rival>> rivals_;
};

/// A network that spoilt every packet would carry nothing, and draw no ACK.
void excuse_rewritten_frames(Analysis& found) {
  const bool answered = std::ranges::any_of(
      found.flows, [](const Flow& flow) { return flow.requests_seen && flow.answers_seen; });
  if (found.icrc.ok > 0 || found.icrc.bad == 0 || !answered) return;
  std::erase_if(found.findings,
                [](const Finding& finding) { return finding.kind == Kind::bad_icrc; });
  found.warnings.emplace_back(
      "Every ICRC is wrong, yet the packets were answered: the capture has been rewritten, as by "
      "an "
      "anonymiser.");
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
  warn(capture.unreadable, "Capture 128 bytes or more of each frame; those with headers cut off");
  warn(capture.dropped_by_capturer, "Frames that the file says were dropped in capturing");
  warn(capture.dropped_by_mirror, "Frames that ERSPAN's sequence numbers show to be missing");
  warn(found.totals.missed_by_capture, "Packets that the capture missed, and the network did not");
  warn(capture.unexplained, "Packets that are absent, with no answer in the capture to tell why");
  warn(capture.doubled, "Frames that the capture holds twice, and that are counted once");
  warn(capture.reordered, "Packets that came out of order, and drew no NAK");
  const std::string frames = fmt::format("{}", fmt::join(capture.clock.frames, ", "));
  warn(capture.clock.back + capture.clock.forward,
       fmt::format(
           "No delay is taken across frame {}, where the capture's clock {}; times in all", frames,
           capture.clock.forward == 0 ? "steps back"
                                      : "steps, or all traffic stalls for no visible reason"));
  if (found.roce_frames == 0 && found.totals.pfc_frames == 0) {
    found.warnings.emplace_back(
        "There is no RoCEv2 frame. An RNIC's frames bypass its host's kernel: capture on a mirror "
        "port, or on the RDMA device.");
  }
}

}  // namespace

void summarize(Ways& ways, Duration resolution, Analysis& analysis) {
  Summary summary(analysis);
  for (Way& way : ways.all()) summary.add_connection(way);
  summary.add_hosts(ways.hosts(), resolution);
  summary.order_findings();
  excuse_rewritten_frames(analysis);
  add_warnings(analysis);
}

}  // namespace rocelab::analysis
