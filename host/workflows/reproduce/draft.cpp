#include "workflows/reproduce/draft.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "wire/names.hpp"

namespace rocelab::reproduce {
namespace {

bool is_control(char letter) { return static_cast<unsigned char>(letter) < ' ' || letter == 0x7f; }

/// A comment line, with all but printable ASCII replaced. TOML must be UTF-8, and a file name in
/// the text need not be.
std::string toml_comment(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return is_control(letter) || (letter & 0x80) != 0; }, '?');
  return "# " + text + "\n";
}

std::string toml_string(const std::string& text) {
  std::string escaped;
  for (const char letter : text) {
    escaped += letter == '"' || letter == '\\' || is_control(letter)
                   ? fmt::format("\\u{:04x}", static_cast<int>(letter))
                   : std::string(1, letter);
  }
  return '"' + escaped + '"';
}

std::string exact_size_text(Bytes bytes) {
  for (const auto& [shift, unit] : {std::pair{20, "MiB"}, {10, "KiB"}}) {
    if (bytes.count > 0 && bytes.count % (1U << shift) == 0)
      return fmt::format("{}{}", bytes.count >> shift, unit);
  }
  return fmt::format("{}B", bytes.count);
}

/// The QPs of one [[flow]] table: equal settings, and equally many QPs on each of several
/// consecutive sender instances.
struct QpGroup {
  std::vector<const DraftQp*> qps;
  std::uint32_t senders = 1;

  const DraftQp& first() const { return *qps.front(); }
  std::size_t per_sender() const { return qps.size() / senders; }
};

std::vector<QpGroup> group_qps(const std::vector<DraftQp>& qps) {
  using ByInstance = std::map<std::uint32_t, std::vector<const DraftQp*>>;
  std::vector<std::pair<const FlowSettings*, ByInstance>> by_settings;
  for (const DraftQp& qp : qps) {
    auto entry = std::ranges::find_if(by_settings,
                                      [&](const auto& one) { return *one.first == qp.settings; });
    if (entry == by_settings.end()) entry = by_settings.emplace(entry, &qp.settings, ByInstance());
    entry->second[qp.sender_instance].push_back(&qp);
  }
  std::vector<QpGroup> groups;
  for (const auto& [settings, instances] : by_settings) {
    for (const auto& [sender_instance, sender_qps] : instances) {
      QpGroup* const last = groups.empty() ? nullptr : &groups.back();
      if (last != nullptr && last->first().settings == *settings &&
          last->per_sender() == sender_qps.size() &&
          last->first().sender_instance + last->senders == sender_instance) {
        last->qps.insert(last->qps.end(), sender_qps.begin(), sender_qps.end());
        ++last->senders;
      } else {
        groups.push_back({sender_qps});
      }
    }
  }
  return groups;
}

std::string origin_comment(const QpGroup& group, const analysis::Analysis& capture) {
  const std::optional<std::size_t> index = group.first().flow;
  if (!index) return "Not in the capture: it shows whether the pauses spread to another receiver.";
  const analysis::Flow& flow = capture.flows[*index];
  return fmt::format(
      "{} to {}{}{}, at {} in the capture.", to_text(flow.requester.address),
      to_text(flow.responder.address),
      flow.responder.qp ? fmt::format(" QP {:#x}", number_of(*flow.responder.qp)) : "",
      group.qps.size() > 1 ? fmt::format(" and {} like it", group.qps.size() - 1) : "",
      to_text(flow.goodput()));
}

std::string flow_table(const QpGroup& group) {
  const FlowSettings& settings = group.first().settings;
  std::string text = "[[flow]]\n";
  const auto add = [&](const char* key, const auto& value) {
    text += fmt::format("{} = {}\n", key, value);
  };
  if (!settings.from.empty()) add("from", toml_string(settings.from));
  if (!settings.to.empty()) add("to", toml_string(settings.to));
  add("verb", toml_string(name_of(settings.verb)));
  if (settings.service != Service::rc) add("service", toml_string(name_of(settings.service)));
  if (group.first().sender_instance > 0) add("first_sender", group.first().sender_instance);
  if (group.senders > 1) add("senders", group.senders);
  if (group.per_sender() > 1) add("qps", group.per_sender());
  add("messages",
      settings.messages > 0 ? std::to_string(settings.messages) : toml_string("unlimited"));
  add("message_size", toml_string(exact_size_text(settings.message_size)));
  add("mtu", settings.mtu);
  if (settings.ip == IpVersion::v6) add("ip", 6);
  if (settings.vlan) add("vlan", *settings.vlan);
  if (settings.dscp) add("dscp", unsigned{*settings.dscp});
  if (!settings.ecn) add("ecn", false);
  if (settings.start > Duration::zero()) add("start", toml_string(to_text(settings.start)));
  if (settings.depth) add("depth", *settings.depth);
  if (settings.rate) add("rate", toml_string(to_text(*settings.rate)));
  if (settings.timeout_code) add("timeout_code", *settings.timeout_code);
  return text;
}

}  // namespace

void Draft::drop_orphan_events() {
  std::erase_if(events, [&](const DraftEvent& event) {
    return event.flow && std::ranges::count(qps, event.flow, &DraftQp::flow) == 0;
  });
}

std::string to_toml(const Draft& draft, const analysis::Analysis& capture) {
  std::string text;
  for (const std::string& line : draft.comments) text += toml_comment(line);
  text +=
      fmt::format("play = {}\n", toml_string(play_names()[static_cast<std::size_t>(draft.play)]));
  if (draft.duration) text += fmt::format("duration = {}\n", toml_string(to_text(*draft.duration)));
  if (draft.warmup) text += fmt::format("warmup = {}\n", toml_string(to_text(*draft.warmup)));

  std::vector<std::optional<std::size_t>> qp_flows;
  for (const QpGroup& group : group_qps(draft.qps)) {
    text += "\n" + toml_comment(origin_comment(group, capture)) + flow_table(group);
    for (const DraftQp* const qp : group.qps) qp_flows.push_back(qp->flow);
  }
  for (const DraftEvent& event : draft.events) {
    text += fmt::format("\n{}[[event]]\naction = {}\n", toml_comment(event.comment),
                        toml_string(event.action));
    if (event.flow && qp_flows.size() > 1)
      text += fmt::format("qp = {}\n", std::ranges::find(qp_flows, event.flow) - qp_flows.begin());
    text += join(event.keys, "\n") + "\n";
  }
  return text;
}

}  // namespace rocelab::reproduce
