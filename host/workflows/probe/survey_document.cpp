#include "workflows/probe/survey_document.hpp"

#include <algorithm>

#include "mechanisms/ecn/traits.hpp"
#include "traits/survey_json.hpp"
#include "workflows/diagnosis/assessment.hpp"

namespace rocelab {
namespace {

bool has_psn(const Evidence& frame) { return frame.packet != "CNP" && frame.packet != "PFC"; }

void add_host(Document& document, const HostRecord& host) {
  Words facts;
  for (const char* key : {"model", "firmware", "driver"}) {
    if (host.facts.contains(key)) facts.push_back(fmt::format("{} {}", key, host.facts.at(key)));
  }
  if (!facts.empty()) document.item("Its host says: {}.", join(facts, ", "));
  Words changes;
  for (const auto& [name, change] : host.counter_changes)
    changes.push_back(fmt::format("{} {:+}", name, change));
  if (!changes.empty()) document.item("Its counters: {}.", join(changes, ", "));
}

/// The label and the unit in a curve's key, such as "depth_bytes".
ChartAxis curve_axis(std::string key) {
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

/// The RED curve that Kmin, Kmax and Pmax describe, drawn to 15% past Kmax. It is empty unless all
/// three are numbers.
Points marking_ramp(const std::function<Value(Trait)>& value_of) {
  const std::optional<double> kmin = magnitude(value_of(trait::switch_ecn_kmin));
  const std::optional<double> kmax = magnitude(value_of(trait::switch_ecn_kmax));
  const std::optional<double> pmax = magnitude(value_of(trait::switch_ecn_pmax));
  if (!kmin || !kmax || !pmax) return {};
  return {{0, 0}, {*kmin, 0}, {*kmax, *pmax}, {*kmax, 1}, {1.15 * *kmax, 1}};
}

}  // namespace

Document document_of(const Survey& survey) {
  Document document{.json = json_of(survey)};
  const auto add_rows = [](const DeviceRecord& device, Table& table) {
    for (const auto& [trait, measurement] : device.traits)
      table.add(measurement_cells(trait, measurement));
  };
  add_device_tables(document, survey, {.head = {"trait", "measured", "interval"}}, add_rows);
  for (const DeviceRecord& device : survey.devices) add_curve_charts(document.charts, device, {});

  return document;
}

std::string title_of(const std::string& check, const std::optional<DeviceId>& device) {
  return check + (device && device->named() ? " of " + device->name : "");
}

std::string evidence_text(const std::vector<Evidence>& frames, Role device) {
  Words parts;
  for (const Evidence& frame : frames) {
    const std::string psn = has_psn(frame) ? fmt::format(" (PSN {})", frame.psn.value()) : "";
    const Duration offset = frame.time - frames.front().time;
    const char* const direction = offset < Duration::zero() ? " earlier, " : " later, ";
    const std::string when = parts.empty() ? "" : to_text(std::chrono::abs(offset)) + direction;
    parts.push_back(fmt::format("{}the {}'s {}{}", when,
                                frame.from_tester ? "tester" : name_of(device), frame.packet, psn));
  }
  return join(parts, "; ");
}

Words measurement_cells(Trait trait, const Measurement& measurement) {
  if (!measurement.value) {
    const std::size_t points = measurement.curve.points.size();
    return {name_of(trait),
            to_text(trait, measurement) +
                (points > 0 ? fmt::format(" (--json has its curve of {} points)", points) : "")};
  }
  const std::string value = to_text(trait, *measurement.value);
  const std::string interval = to_text(trait, measurement.interval);
  return {name_of(trait), value,
          interval == value && !magnitude(*measurement.value) ? "" : interval};
}

void add_device_tables(Document& document, const Survey& survey, Table table,
                       const std::function<void(const DeviceRecord&, Table&)>& add_rows) {
  const bool table_per_device =
      survey.has_names() ||
      !std::ranges::all_of(survey.devices, &HostRecord::empty, &DeviceRecord::host);
  for (const DeviceRecord& device : survey.devices) {
    add_rows(device, table);
    if (!table_per_device) continue;
    document.details(fmt::format("The {}:", device.id.title())).table(table);
    add_host(document, device.host);
    table.rows.clear();
  }
  if (!table_per_device) document.details().table(table);
}

Ladder evidence_chart(const std::string& title, const std::vector<Evidence>& frames, Role device) {
  Ladder ladder{title,
                "The frames that prove it, timed by their first bits at the tester's port.",
                {"tester", name_of(device)}};
  for (const Evidence& frame : frames) {
    const std::chrono::duration<double, std::nano> offset = frame.time - frames.front().time;
    const std::string psn = has_psn(frame) ? fmt::format(" {}", frame.psn.value()) : "";
    ladder.rungs.push_back(
        {offset.count(), frame.from_tester, frame.packet + psn, &frame == &frames.back()});
  }
  std::ranges::stable_sort(ladder.rungs, {}, &Ladder::Rung::time_ns);
  return ladder;
}

Plot response_chart(const ResponseCurve& response, const std::optional<DeviceId>& device,
                    const std::string& name, std::span<const ResponseCurve> others,
                    const std::string& others_name) {
  Plot plot{title_of("The response to " + response.stimulus, device),
            "Each point is the middle of what repeated trials gave. No model is fitted.",
            curve_axis(response.x), curve_axis(response.y)};
  const auto add_series = [&](const ResponseCurve& curve, const std::string& label,
                              const char* style) {
    Points points;
    for (const auto& [x, low, high] : curve.points) points.push_back({x, (low + high) / 2});
    plot.series.push_back({label, std::move(points), style});
  };
  add_series(response, name, "line");
  for (const ResponseCurve& other : others) {
    if (other.stimulus == response.stimulus) add_series(other, others_name, "dashed");
  }
  return plot;
}

void add_curve_charts(Charts& charts, const DeviceRecord& device, const Profile& expected) {
  const auto fitted = [&](Trait trait) -> Value {
    return device.traits.contains(trait) ? device.traits.at(trait).value.value_or(Beyond{})
                                         : Beyond{};
  };
  const auto least_expected = [&](Trait trait) -> Value {
    return expected.contains(trait) ? expected.at(trait).range.low : Beyond{};
  };
  for (const auto& [trait, measurement] : device.traits) {
    const Expectation expectation = expected.contains(trait) ? expected.at(trait) : Expectation();
    for (const ResponseCurve& response : measurement.responses) {
      charts.emplace_back(
          response_chart(response, device.id, "seen", expectation.responses, "baseline"));
    }
    const Curve& curve = measurement.curve;
    if (curve.points.empty()) continue;
    Plot plot{title_of(name_of(trait), device.id),
              "What the experiment saw, before any fitting.",
              curve_axis(curve.x),
              curve_axis(curve.y),
              {{"seen", curve.points, "dots"}}};
    if (curve.y == "share_marked") {
      plot.title = title_of("The marking curve", device.id);
      plot.series.push_back({"fitted", marking_ramp(fitted)});
      plot.series.push_back({"expected", marking_ramp(least_expected), "dashed"});
    }
    charts.emplace_back(std::move(plot));
  }
}

Bars ratio_chart(const std::string& title, const std::string& basis) {
  return {title,
          "Each numeric trait's interval, as a multiple of " + basis +
              ". The table below has the other traits.",
          {.unit = "times", .logarithmic = true, .from_zero = false}};
}

void add_ratio(Bars& chart, const std::string& row, const Measurement& measurement,
               const Value& basis, Tone tone) {
  const double low = magnitude(measurement.interval.low).value_or(0);
  const double high = magnitude(measurement.interval.high).value_or(0);
  const double divisor = magnitude(basis).value_or(0);
  if (measurement.value && low > 0 && high > 0 && divisor > 0)
    chart.add_row(row, {low / divisor, high / divisor}, tone);
}

}  // namespace rocelab
