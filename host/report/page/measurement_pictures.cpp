#include <algorithm>

#include <fmt/core.h>

#include "report/page/drawing.hpp"

namespace rocelab {
namespace {

/// One device's part of a result.
struct Measured {
  /// Empty, or as in " of fast".
  std::string suffix;
  std::string name;
  const Json& traits;
  const Json& expected;
};

std::vector<Measured> devices_in(const Json& result) {
  constexpr std::size_t most = 16;
  std::vector<Measured> devices;
  for (const auto& [name, device] : member_of(result, "devices").items()) {
    if (devices.size() < most)
      devices.push_back(
          {" of " + name, name, member_of(device, "traits"), member_of(device, "expected")});
  }
  if (devices.empty())
    devices.push_back({"", "", member_of(result, "traits"), member_of(result, "expected")});
  return devices;
}

const char* tone_of(const Json& result, const Measured& device, const std::string& trait) {
  const auto lists = [&](const char* key) {
    return std::ranges::any_of(member_of(result, key), [&](const Json& one) {
      return member_of(one, "trait") == trait && one.value("device", device.name) == device.name;
    });
  };
  return lists("causes")                                   ? "bad"
         : lists("other_deviations") || lists("undecided") ? "open"
                                                           : "good";
}

/// From a key such as "depth_bytes".
Scale scale_of(std::string key) {
  std::string unit = key.starts_with("share") ? "share" : "";
  for (const auto& [ending, name] : {std::pair<std::string_view, const char*>{"_ns", "ns"},
                                     {"_bytes", "bytes"},
                                     {"_bps", "bit/s"}}) {
    if (!key.ends_with(ending)) continue;
    key.resize(key.size() - ending.size());
    unit = name;
  }
  std::ranges::replace(key, '_', ' ');
  return {key, unit};
}

void draw_twins(const Json& result, Pictures& pictures) {
  for (const Json& symptom : member_of(result, "symptoms")) {
    const std::string metric = symptom["metric"];
    const char* const unit = metric.find("goodput") != std::string::npos ? "bit/s"
                             : metric.starts_with("latency") || metric.starts_with("completion")
                                 ? "ns"
                                 : "";
    Bars bars{"The twins before and after the cure: " + metric,
              std::string(symptom.contains("ill_seeds") ? "The worst seed of each."
                                                        : "Medians of five paired seeds.") +
                  " Twins are simulated devices with the measured traits.",
              {"", unit},
              {"the bench", "its twins"},
              {{metric, Json::array({symptom["bench"], symptom["twins"]}), {"bad", "bad"}}}};
    const auto add = [&](const std::string& row, const Json& value, const char* tone) {
      bars.rows.push_back(row);
      bars.series[0].values.push_back(value);
      bars.series[0].tone.emplace_back(tone);
    };
    for (const Json& cure : member_of(result, "cures")) {
      for (const Json& gain : cure["gains"]) {
        if (gain["metric"] == metric)
          add(cure["trait"].get<std::string>() + " restored", gain["after"], "good");
      }
    }
    add("all as expected", symptom["expected"], "plain");
    draw(bars, pictures);
  }
}

/// Adds a measurement's interval, as a multiple of `yardstick`.
void add_ratio(Bars& bars, const std::string& row, const Json& measured, const Json& yardstick,
               const char* tone) {
  const Json& low = member_of(measured, "low");
  const Json& high = member_of(measured, "high");
  if (!low.is_number() || !high.is_number() || !yardstick.is_number() || yardstick <= 0 || low <= 0)
    return;
  bars.rows.push_back(row);
  bars.series[0].values.push_back(
      {low.get<double>() / yardstick.get<double>(), high.get<double>() / yardstick.get<double>()});
  bars.series[0].tone.emplace_back(tone);
}

Bars ratios(std::string title, const std::string& yardstick) {
  return {std::move(title),
          "Each number's interval, as a multiple of " + yardstick +
              ". The table below has the other traits.",
          {"", "times", true, false},
          {},
          {{"measured"}}};
}

void draw_expectations(const Json& result, const Measured& device, Pictures& pictures) {
  Bars bars =
      ratios("Measured against expected" + device.suffix, "the nearest value that is expected");
  for (const auto& [trait, range] : device.expected.items()) {
    const Json& measured = member_of(device.traits, trait);
    const Json& value = member_of(measured, "value");
    const Json& nearest = value < range["low"]                                 ? range["low"]
                          : range["high"].is_number() && value > range["high"] ? range["high"]
                                                                               : value;
    add_ratio(bars, trait, measured, nearest, tone_of(result, device, trait));
  }
  draw(bars, pictures);
}

void draw_evidence(const std::string& title, const std::string& role, const Json& evidence,
                   Pictures& pictures) {
  Ladder ladder{title,
                "The frames that prove it, by their first bits at the tester's port.",
                {"tester", role}};
  for (const Json& frame : evidence) {
    const std::string packet = frame["packet"];
    const bool is_numbered = packet != "CNP" && packet != "PFC";
    ladder.rungs.push_back(
        {frame["time_ns"].get<double>() - evidence[0]["time_ns"].get<double>(),
         frame["from"] == "tester",
         is_numbered ? fmt::format("{} {}", packet, frame["psn"].dump()) : packet,
         &frame == &evidence.back()});
  }
  std::ranges::stable_sort(ladder.rungs, {}, &Ladder::Rung::time_ns);
  draw(ladder, pictures);
}

/// `traits` has the ramp's three numbers under `key`.
Points ramp_of(const Json& traits, const char* key) {
  const auto number = [&](const char* trait) { return member_of(member_of(traits, trait), key); };
  const Json kmin = number("switch.ecn_kmin");
  const Json kmax = number("switch.ecn_kmax");
  const Json pmax = number("switch.ecn_pmax");
  if (!kmin.is_number() || !kmax.is_number() || !pmax.is_number()) return {};
  return {{0, 0}, {kmin, 0}, {kmax, pmax}, {kmax, 1}, {1.15 * kmax.get<double>(), 1}};
}

void draw_curve(const Measured& device, const std::string& trait, const Json& curve,
                Pictures& pictures) {
  Plot plot{trait + device.suffix,
            "What the experiment saw, before any fitting.",
            scale_of(curve["x"]),
            scale_of(curve["y"]),
            {{"seen", curve["points"], "dots"}}};
  if (curve["y"] == "share_marked") {
    plot.title = "The marking curve" + device.suffix;
    plot.series.insert(plot.series.end(),
                       {{"fitted", ramp_of(device.traits, "value")},
                        {"expected", ramp_of(device.expected, "low"), "dashed"}});
  }
  draw(plot, pictures);
}

}  // namespace

Pictures measurement_pictures(const Json& result) {
  Pictures pictures;
  const std::vector<Measured> devices = devices_in(result);
  for (const Measured& device : devices) {
    for (const auto& [trait, measured] : device.traits.items()) {
      if (std::string_view(tone_of(result, device, trait)) == "bad")
        draw_evidence(trait + device.suffix, trait.substr(0, trait.find('.')),
                      member_of(measured, "evidence"), pictures);
    }
  }
  draw_twins(result, pictures);
  for (const Measured& device : devices) {
    draw_expectations(result, device, pictures);
    for (const auto& [trait, measured] : device.traits.items()) {
      if (measured.contains("curve")) draw_curve(device, trait, measured["curve"], pictures);
    }
  }
  Bars changes = ratios("The second against the first", "the first's value");
  for (const Json& one : member_of(result, "comparisons")) {
    if (!one.contains("trait")) continue;
    add_ratio(changes,
              one["trait"].get<std::string>() +
                  (one.contains("device") ? " of " + one["device"].get<std::string>() : ""),
              one["b"], member_of(one["a"], "value"),
              one["result"] == "same"      ? "good"
              : one["result"] == "differs" ? "bad"
                                           : "open");
  }
  draw(changes, pictures);
  return pictures;
}

}  // namespace rocelab
