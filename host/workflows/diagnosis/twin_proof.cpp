#include "workflows/diagnosis/twin_proof.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace rocelab {
namespace {

/// For drops in a lossless class: if some fix stops the drops while the switch still sends pauses,
/// discards the fixes under which it sends none. Those only avoid the need for PFC, and so hide its
/// failure.
void prefer_fixes_that_pause(const FixSearch& search, std::vector<Subset>& fixes) {
  const auto still_pauses = [&](const Subset& fix) {
    return search.value_of(SymptomMetric::of_count("switch_pauses"), search.with(fix)) > 0;
  };
  if (std::ranges::any_of(fixes, still_pauses)) std::erase_if(fixes, std::not_fn(still_pauses));
}

/// The last few percent of the way to the reference may take a second trait, which is no cause of a
/// symptom that is many times larger.
Subset without_minor_advice(const FixSearch& search, const Subset& fix,
                            const SymptomMetric& metric) {
  const double whole_gain = median_excess(metric, search.with({}), search.with(fix));
  Subset major = fix;
  std::erase_if(major, [&](std::size_t change) {
    return search.changes()[change].basis == Basis::reference &&
           median_excess(metric, search.with(without(fix, change)), search.with(fix)) <
               whole_gain / 6;
  });
  return major.empty() ? fix : major;
}

}  // namespace

TwinProof::TwinProof(const FixSearch& search, const Runs& observed, const MetricList& symptoms)
    : search_(search) {
  // `search` keeps to the seeds that were observed, while `search_` may get more.
  const bool is_rare = symptoms.front().is_rare();
  const bool enough_seeds_show_it = !is_rare || search_.add_seeds_for(symptoms.front());
  const Runs twins = search_.with({});
  for (const SymptomMetric& metric : symptoms) {
    Symptom& symptom = values_.emplace_back(Symptom{metric, search.value_of(metric, observed),
                                                    search_.value_of(metric, twins),
                                                    search_.value_of(metric, search_.expected())});
    if (is_rare) symptom.affected_seeds = search.count_affected(metric, observed);
  }

  // The twins must show a symptom about as strongly as it was observed. Otherwise the cause of
  // their milder problem could be blamed for a different problem of the bench.
  const auto excess_of = [&](const SymptomMetric& metric) {
    return std::max(std::abs(median_excess(metric, observed, search_.expected())),
                    metric.violation(observed(0)));
  };
  const auto is_as_observed = [&](const SymptomMetric& metric) {
    if (is_rare) return enough_seeds_show_it;
    // An excess is a log ratio. The twins may be off by about 10%, or by a third of the excess over
    // the expected devices if that is more.
    return std::abs(median_excess(metric, observed, twins)) <= std::max(0.1, excess_of(metric) / 3);
  };
  const SymptomMetric main = std::ranges::max(symptoms, {}, [&](const SymptomMetric& metric) {
    return metric.severity_of(excess_of(metric));
  });
  twins_show_it_ = !search_.symptoms_in(twins, {main}).empty();
  twins_match_ = twins_show_it_ && is_as_observed(main);
  expected_show_it_ = !search_.symptoms_in(search_.expected(), symptoms).empty();
  // If the expected devices also fail on some seeds, a change that passes them all is just lucky.
  if (!twins_match_ || (is_rare && expected_show_it_)) return;

  shared_ = search_.symptoms_in(twins, symptoms);
  std::erase_if(shared_, std::not_fn(is_as_observed));
  fixes_ = search_.smallest_fixes(shared_);
  if (main.name() == SymptomMetric::lossless_drops) prefer_fixes_that_pause(search_, fixes_);
  for (Subset& fix : fixes_) {
    if (main.assertion() == nullptr) fix = without_minor_advice(search_, fix, main);
  }
}

void TwinProof::keep_fixes_of(const std::function<bool(std::size_t)>& is_suspect) {
  std::erase_if(fixes_, [&](const Subset& fix) {
    return !std::ranges::all_of(
        fix, [&](std::size_t change) { return is_suspect(search_.changes()[change].dut); });
  });
}

Subset TwinProof::changes_in_fixes() const {
  std::set<std::size_t> changes;
  for (const Subset& fix : fixes_) changes.insert(fix.begin(), fix.end());
  return {changes.begin(), changes.end()};
}

std::vector<Cause> TwinProof::causes(std::span<const DeviceUnderTest> duts) const {
  // Each of these becomes a cause, so its position here is its cause's index.
  const Subset blamed = changes_in_fixes();
  std::vector<Cause> causes;
  for (const std::size_t index : blamed) {
    const Change& change = search_.changes()[index];
    const Subset& fix = *std::ranges::find_if(
        fixes_, [&](const Subset& one) { return std::ranges::count(one, index) > 0; });
    const Subset rest = without(fix, index);
    Cause& cause = causes.emplace_back(Cause{duts[change.dut].id, change});
    for (const std::size_t other : rest)
      cause.together_with.push_back(std::ranges::find(blamed, other) - blamed.begin());
    for (const SymptomMetric& metric : shared_)
      cause.gains.push_back({metric, search_.value_of(metric, search_.with(rest)),
                             search_.value_of(metric, search_.with(fix))});
  }
  return causes;
}

bool TwinProof::is_interaction() const {
  std::set<std::size_t> duts;
  for (const std::size_t change : changes_in_fixes()) duts.insert(search_.changes()[change].dut);
  // Whether the symptoms are gone when every other device is fixed, and this one is left as it is.
  const auto is_harmless_alone = [&](std::size_t dut) {
    const auto own = [&](const Change& change) { return change.dut == dut; };
    return search_.symptoms_in(search_.with_all_but(own), shared_).empty();
  };
  return duts.size() > 1 && std::ranges::all_of(duts, is_harmless_alone);
}

/// Advice changes harmless habits too, and a device may depend on its peer's. So stand-ins take
/// only as much of it as removes the symptoms.
TwinSet TwinProof::sound_twins() const {
  const auto is_advice = [](const Change& change) { return change.basis != Basis::expected; };
  Subset changes;
  const Subset in_fixes = changes_in_fixes();
  for (std::size_t index = 0; index < search_.changes().size(); ++index) {
    if (!has_fix() || !is_advice(search_.changes()[index]) ||
        std::ranges::binary_search(in_fixes, index))
      changes.push_back(index);
  }
  const bool is_sound = !has_fix() || search_.symptoms_in(search_.with(changes), shared_).empty();
  return search_.twins_with(is_sound ? changes : fixes_.front());
}

}  // namespace rocelab
