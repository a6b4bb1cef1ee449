#include "reproduce/draft.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "wire/names.hpp"

namespace rocelab::reproduce {
namespace {

bool is_control(char letter) { return static_cast<unsigned char>(letter) < ' ' || letter == 0x7f; }

/// TOML takes only UTF-8, which a file's name need not be.
std::string comment(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return is_control(letter) || (letter & 0x80) != 0; }, '?');
  return "# " + text + "\n";
}

std::string quoted(const std::string& text) {
  std::string escaped;
  for (const char letter : text) {
    escaped += letter == '"' || letter == '\\' || is_control(letter)
                   ? fmt::format("\\u{:04x}", static_cast<int>(letter))
                   : std::string(1, letter);
  }
  return '"' + escaped + '"';
}

std::string exactly(Bytes bytes) {
  for (const auto& [shift, unit] : {std::pair{20, "MiB"}, {10, "KiB"}}) {
    if (bytes.count > 0 && bytes.count % (1U << shift) == 0)
      return fmt::format("{}{}", bytes.count >> shift, unit);
  }
  return fmt::format("{}B", bytes.count);
}

/// Strands of one shape, as many on each of some copies in a row.
struct Bundle {
  std::vector<const Strand*> strands;
  std::uint32_t senders = 1;

  const Strand& first() const { return *strands.front(); }
  std::size_t qps() const { return strands.size() / senders; }
};

std::vector<Bundle> bundled(const std::vector<Strand>& strands) {
  using ByCopy = std::map<std::uint32_t, std::vector<const Strand*>>;
  std::vector<std::pair<const Shape*, ByCopy>> shapes;
  for (const Strand& strand : strands) {
    auto alike =
        std::ranges::find_if(shapes, [&](const auto& one) { return *one.first == strand.shape; });
    if (alike == shapes.end()) alike = shapes.emplace(alike, &strand.shape, ByCopy());
    alike->second[strand.copy].push_back(&strand);
  }
  std::vector<Bundle> bundles;
  for (const auto& [shape, copies] : shapes) {
    for (const auto& [copy, own] : copies) {
      Bundle* const last = bundles.empty() ? nullptr : &bundles.back();
      if (last != nullptr && last->first().shape == *shape && last->qps() == own.size() &&
          last->first().copy + last->senders == copy) {
        last->strands.insert(last->strands.end(), own.begin(), own.end());
        ++last->senders;
      } else {
        bundles.push_back({own});
      }
    }
  }
  return bundles;
}

std::string origin_of(const Bundle& bundle, const analysis::Analysis& capture) {
  const std::optional<std::size_t> index = bundle.first().flow;
  if (!index) return "Not in the capture: it shows whether the pauses spread to another receiver.";
  const analysis::Flow& flow = capture.flows[*index];
  return fmt::format(
      "{} to {}{}{}, at {} in the capture.", to_text(flow.requester.address),
      to_text(flow.responder.address),
      flow.responder.qp ? fmt::format(" QP {:#x}", number_of(*flow.responder.qp)) : "",
      bundle.strands.size() > 1 ? fmt::format(" and {} like it", bundle.strands.size() - 1) : "",
      to_text(flow.goodput()));
}

std::string flow_table(const Bundle& bundle) {
  const Shape& shape = bundle.first().shape;
  std::string text = "[[flow]]\n";
  const auto add = [&](const char* key, const auto& value) {
    text += fmt::format("{} = {}\n", key, value);
  };
  if (!shape.from.empty()) add("from", quoted(shape.from));
  if (!shape.to.empty()) add("to", quoted(shape.to));
  add("verb", quoted(name_of(shape.verb)));
  if (shape.service != Service::rc) add("service", quoted(name_of(shape.service)));
  if (bundle.first().copy > 0) add("first_sender", bundle.first().copy);
  if (bundle.senders > 1) add("senders", bundle.senders);
  if (bundle.qps() > 1) add("qps", bundle.qps());
  add("messages", shape.messages > 0 ? std::to_string(shape.messages) : quoted("unlimited"));
  add("message_size", quoted(exactly(shape.message_size)));
  add("mtu", shape.mtu);
  if (shape.ip == IpVersion::v6) add("ip", 6);
  if (shape.vlan) add("vlan", *shape.vlan);
  if (shape.dscp) add("dscp", unsigned{*shape.dscp});
  if (!shape.ecn) add("ecn", false);
  if (shape.start > Duration::zero()) add("start", quoted(to_text(shape.start)));
  if (shape.depth) add("depth", *shape.depth);
  if (shape.rate) add("rate", quoted(to_text(*shape.rate)));
  if (shape.timeout_code) add("timeout_code", *shape.timeout_code);
  return text;
}

}  // namespace

void Draft::drop_stray_cues() {
  std::erase_if(cues, [&](const Cue& cue) {
    return cue.flow && std::ranges::count(strands, cue.flow, &Strand::flow) == 0;
  });
}

std::string to_toml(const Draft& draft, const analysis::Analysis& capture) {
  std::string text;
  for (const std::string& line : draft.comments) text += comment(line);
  text += fmt::format("play = {}\n", quoted(play_names()[static_cast<std::size_t>(draft.play)]));
  if (draft.duration) text += fmt::format("duration = {}\n", quoted(to_text(*draft.duration)));
  if (draft.warmup) text += fmt::format("warmup = {}\n", quoted(to_text(*draft.warmup)));

  std::vector<std::optional<std::size_t>> qps;
  for (const Bundle& bundle : bundled(draft.strands)) {
    text += "\n" + comment(origin_of(bundle, capture)) + flow_table(bundle);
    for (const Strand* const strand : bundle.strands) qps.push_back(strand->flow);
  }
  for (const Cue& cue : draft.cues) {
    text += fmt::format("\n{}[[event]]\naction = {}\n", comment(cue.comment), quoted(cue.action));
    if (cue.flow && qps.size() > 1)
      text += fmt::format("qp = {}\n", std::ranges::find(qps, cue.flow) - qps.begin());
    text += join(cue.keys, "\n") + "\n";
  }
  return text;
}

}  // namespace rocelab::reproduce
