#include "workflows/analysis/connection_attempts.hpp"

#include "wire/cm.hpp"
#include "workflows/analysis/display_filter.hpp"

namespace rocelab::analysis {
namespace {

constexpr std::size_t max_attempts = 200'000;

/// The reasons of a REJ that occur with RoCEv2, as in Linux's ib_cm.h.
std::string reason_text(std::uint16_t reason) {
  static const std::map<std::uint16_t, const char*> names{
      {1, "no QP available"},
      {3, "no resources available"},
      {4, "timeout"},
      {5, "unsupported request"},
      {6, "invalid communication ID"},
      {7, "invalid communication instance"},
      {8, "invalid service ID, as when nothing listens on the port"},
      {9, "invalid transport service type"},
      {10, "stale connection"},
      {12, "invalid GID"},
      {14, "invalid service level"},
      {15, "invalid traffic class"},
      {16, "invalid hop limit"},
      {17, "invalid packet rate"},
      {26, "invalid path MTU"},
      {27, "insufficient responder resources"},
      {28, "rejected by the application"},
      {29, "invalid RNR retry count"},
      {30, "duplicate local communication ID"},
      {31, "unsupported class version"},
      {32, "invalid flow label"},
      {35, "vendor option not supported"}};
  const auto name = names.find(reason);
  return name == names.end() ? fmt::format("reason {}", reason)
                             : fmt::format("reason {} ({})", reason, name->second);
}

std::string cm_filter(const IpAddress& one, const IpAddress& other) {
  return fmt::format("{} && {} && infiniband.bth.destqp == 1", filter_of(one, "addr"),
                     filter_of(other, "addr"));
}

}  // namespace

void ConnectionAttempts::Messages::add(const FrameTime& now) {
  // The connection manager waits far longer than this before it sends a message again.
  if (count > 0 && now.time - last.time < 1ms) return;
  if (count++ == 0) first = now;
  last = now;
}

void ConnectionAttempts::add(const Dissection& frame, const FrameTime& now) {
  constexpr std::size_t mad_header_bytes = 24;
  constexpr std::uint8_t cm_class = 7;
  const Octets mad = frame.payload;
  if (mad.size() < mad_header_bytes + 12 || mad[1] != cm_class || mad[16] != 0) return;
  // Every message starts with the sender's communication ID. All but a REQ go on with the peer's.
  const Octets body = mad.subspan(mad_header_bytes);
  const Client sender{IpAddress(frame.source), uint32_at(body, 0)};
  const Client peer{IpAddress(frame.destination), uint32_at(body, 4)};
  // A Message Receipt Acknowledgement asks the client to wait.
  constexpr std::uint8_t mra = 0x11;
  if (const auto attempt = mad[17] == mra ? attempts_.find(peer) : attempts_.end();
      attempt != attempts_.end())
    attempt->second.is_deferred = true;
  switch (static_cast<CmMessage::Kind>(mad[17])) {
    using enum CmMessage::Kind;
    case request: {
      if (attempts_.size() == max_attempts && !attempts_.contains(sender)) return;
      Attempt& attempt = attempts_[sender];
      attempt.server = peer.first;
      attempt.requests.add(now);
      // RDMA CM's service IDs are a port space, such as 0x0106 for TCP, and a port.
      if (body.size() >= 16 && uint32_at(body, 8) == 0 && body[12] == 1)
        attempt.port = uint16_at(body, 14);
      break;
    }
    case reply:
      if (const auto attempt = attempts_.find(peer); attempt != attempts_.end())
        attempt->second.replies.add(now);
      break;
    case reject: note_rejection(frame, body, now); break;
    case ready:
    case disconnect:
    case disconnected:
      if (connected_.size() < max_attempts) connected_.emplace(sender.first, peer.first);
      attempts_.erase(sender);
      attempts_.erase(peer);
      break;
  }
}

void ConnectionAttempts::note_rejection(const Dissection& frame, Octets body,
                                        const FrameTime& now) {
  const IpAddress source(frame.source);
  const IpAddress destination(frame.destination);
  const std::uint16_t reason = uint16_at(body, 10);
  auto attempt = attempts_.find({destination, uint32_at(body, 4)});
  if (attempt == attempts_.end()) {
    attempt = attempts_.find({source, uint32_at(body, 0)});
    // A client that gives up waiting sends a REJ itself.
    constexpr std::uint16_t timeout = 4;
    if (attempt != attempts_.end() && reason == timeout && attempt->second.requests.count > 1)
      return;
  }
  const bool is_known = attempt != attempts_.end();
  if ((is_known && std::exchange(attempt->second.is_rejected, true)) ||
      rejections_.size() == max_attempts)
    return;
  Finding& finding =
      rejections_
          .try_emplace({source, destination, reason}, Finding{FindingKind::connection_rejected})
          .first->second;
  finding.note({is_known ? attempt->second.requests.last : FrameTime(), now});
}

std::uint64_t ConnectionAttempts::find_failed(
    std::vector<std::pair<IpAddress, Attempt>>& failed) const {
  std::uint64_t undecided = 0;
  // A client may also try again with a new communication ID each time.
  std::map<std::pair<IpAddress, IpAddress>, Attempt> single_requests;
  for (const auto& [client, attempt] : attempts_) {
    // After a single reply, the connection may be up though the capture lacks the confirmation.
    if (attempt.is_rejected || attempt.replies.count == 1) continue;
    if (attempt.is_deferred && attempt.replies.count == 0) {
      ++undecided;
    } else if (attempt.requests.count + attempt.replies.count > 1) {
      failed.emplace_back(client.first, attempt);
    } else if (const auto [all, is_first] =
                   single_requests.try_emplace({client.first, attempt.server}, attempt);
               !is_first) {
      Messages& requests = all->second.requests;
      const FrameTime& sent = attempt.requests.first;
      requests = {requests.count + 1, sent.precedes(requests.first) ? sent : requests.first,
                  requests.last.precedes(sent) ? sent : requests.last};
    }
  }
  for (const auto& [hosts, all] : single_requests) {
    const bool is_retrying = all.requests.count >= 3 &&
                             all.requests.last.time - all.requests.first.time >= 1s &&
                             !connected_.contains(hosts);
    if (is_retrying) failed.emplace_back(hosts.first, all);
    undecided += is_retrying ? 0 : all.requests.count;
  }
  return undecided;
}

std::string ConnectionAttempts::describe_failure(const IpAddress& client, const Attempt& attempt) {
  const bool has_reply = attempt.replies.count > 0;
  const Messages& sent = has_reply ? attempt.replies : attempt.requests;
  const std::string client_text = to_text(client);
  const std::string server_text =
      to_text(attempt.server) + (attempt.port ? fmt::format(" port {}", *attempt.port) : "");
  return fmt::format("{} sent {} {} to {} over {}, and no {} came. The connection never came up.",
                     has_reply ? server_text : client_text, sent.count,
                     has_reply ? "ConnectReplies" : "ConnectRequests",
                     has_reply ? client_text : server_text,
                     to_text(sent.last.time - sent.first.time), has_reply ? "ReadyToUse" : "reply");
}

void ConnectionAttempts::report(Analysis& analysis, bool has_other_traffic) {
  for (auto& [key, rejection] : rejections_) {
    const auto& [source, destination, reason] = key;
    Finding& finding = analysis.findings.emplace_back(std::move(rejection));
    finding.text =
        fmt::format("{} rejected a connection with {} {}, for {}.", to_text(source),
                    to_text(destination), times_text(finding.count), reason_text(reason));
    finding.filter = cm_filter(source, destination);
  }

  std::vector<std::pair<IpAddress, Attempt>> failed;
  const std::uint64_t undecided = find_failed(failed);
  std::map<std::pair<IpAddress, IpAddress>, Finding> unanswered;
  for (const auto& [client, attempt] : failed) {
    Finding& finding =
        unanswered
            .try_emplace({client, attempt.server}, Finding{FindingKind::connection_unanswered})
            .first->second;
    finding.note({attempt.requests.first, attempt.requests.last, attempt.replies.last});
    if (finding.count > 1) continue;
    finding.text = describe_failure(client, attempt);
    finding.filter = cm_filter(client, attempt.server);
  }
  for (auto& [hosts, finding] : unanswered) analysis.findings.push_back(std::move(finding));
  if (undecided == 0) return;
  analysis.warnings.push_back(
      fmt::format("ConnectRequests that are still open at the end, so that the capture cannot tell "
                  "whether they succeed: {}.",
                  undecided));
  if (!has_other_traffic && connected_.empty())
    analysis.undecided = "the capture ends before any ConnectRequest is answered";
}

}  // namespace rocelab::analysis
