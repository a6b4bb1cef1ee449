#include <algorithm>

#include "cli/dry_run.hpp"
#include "cli/surveying.hpp"
#include "qualify/shipped.hpp"
#include "scenario/plan.hpp"

namespace rocelab::cli {
namespace {

/// Those whose experiments take little time on any engine.
constexpr std::array quick_traits{
    Trait::sender_recovery,           Trait::sender_nak_reaction, Trait::sender_read_gap_reaction,
    Trait::sender_messages_in_flight, Trait::sender_pfc_reaction, Trait::switch_latency,
    Trait::receiver_ack_delay,        Trait::receiver_nak_delay,  Trait::receiver_acks_duplicates,
    Trait::receiver_checks_icrc,      Trait::receiver_cnp_delay,  Trait::receiver_cnp_interval,
    Trait::receiver_cnp_scope,        Trait::receiver_cnp_dscp,   Trait::receiver_cnp_on_loss};

void apply_flags(const Invocation& invocation, Criteria& criteria) {
  const std::optional<std::string> profile = invocation.flag("profile");
  const std::optional<std::string> baseline = invocation.flag("baseline");
  if (profile && baseline) throw InputError("--baseline sets what --profile does; keep one");
  if (profile)
    criteria.standard = at_place("--profile", [&] { return read_standard(*profile, ""); });
  if (baseline)
    criteria.standard = at_place("--baseline", [&] { return read_baseline(*baseline, ""); });
  for (const std::string& margin : invocation.flags("margin"))
    at_place("--margin", [&] { criteria.margins.add(margin); });
  for (const std::string& path : invocation.flags("waivers")) {
    const Setting file = Setting::read(path);
    file.allow_only({"format", "waiver"}, "a key of a file of waivers");
    check_format(file);
    std::ranges::copy(read_waivers(file), std::back_inserter(criteria.waivers));
  }
  for (const std::string& waiver : invocation.flags("waive"))
    criteria.waivers.push_back(parse_waiver(waiver, "--waive"));
  std::ranges::copy(invocation.flags("scenario"), std::back_inserter(criteria.scenarios));
  if (const auto soak = invocation.flag("soak"))
    criteria.soak = at_place("--soak", [&] { return parse_soak(*soak); });
}

/// A reference device stands in for any other that a scenario needs.
Bench alone_on(Bench bench, const Subject& subject) {
  const Device device = bench.device({subject.id.role, subject.index});
  std::erase_if(bench.devices, [&](const auto& entry) {
    return entry.first != Role::network_switch || !bench.limits.in_place;
  });
  bench.devices[subject.id.role] = {device};
  return bench;
}

Conditions conditions_of(const Subject& subject, const BenchTestbed& testbed) {
  const Bench& bench = testbed.bench();
  const Criteria& criteria = bench.criteria;
  Conditions conditions{.network = testbed.network(Cabling::alone(subject.id.role, subject.index)),
                        .cable_delay = bench.delay.value_or(Duration()),
                        .soak = criteria.soak,
                        .expected = bench.expected({subject.id.role, subject.index})};
  conditions.through_os = conditions.network.live && bench.reaches_devices_through_os();
  // A real device has limits that are no traits, so a baseline's traits foretell nothing of it.
  const bool foretells = !conditions.network.live || criteria.baseline() == nullptr;
  std::erase_if(conditions.expected, [&](const auto& entry) {
    return !foretells || std::ranges::any_of(criteria.waivers, [&](const Waiver& waiver) {
      return covers(waiver, name_of(entry.first), subject.id);
    });
  });
  return conditions;
}

std::vector<Trial> trials_of(const std::vector<Subject>& subjects, const BenchTestbed& testbed) {
  std::vector<Trial> trials;
  for (const Subject& subject : subjects) {
    std::ranges::move(shipped_trials(subject.id, conditions_of(subject, testbed)),
                      std::back_inserter(trials));
  }
  for (const std::string& path : testbed.bench().criteria.scenarios) {
    Trial trial = read_trial(path);
    const auto namesake = [&](const Trial& other) {
      return lowercase(other.name) == lowercase(trial.name);
    };
    if (std::ranges::any_of(trials, namesake) || find_trait(lowercase(trial.name)))
      throw InputError("{}: another check is named {}; rename the file", path, trial.name);
    // What the bench cannot meet is refused before the work.
    make_plan(std::get<Scenario>(trial.play), testbed);
    trials.push_back(std::move(trial));
  }
  return trials;
}

/// One file of waivers may serve several benches, so a role that this one lacks is no error.
void check_waivers(const Bench& bench, const std::vector<Trial>& trials) {
  Words checks;
  Words devices;
  for (const Declaration& declared : declarations()) checks.push_back(name_of(declared.trait));
  for (const Trial& trial : trials) checks.push_back(lowercase(trial.name));
  for (const Role role : all_roles) {
    for (const Trial& trial : shipped_trials(DeviceId::of(role, ""), {}))
      checks.push_back(trial.name);
  }
  for (const auto& [role, of_role] : bench.devices) {
    for (const Device& device : of_role) devices.push_back(DeviceId::of(role, device.name).name);
  }
  for (const Waiver& waiver : bench.criteria.waivers) {
    if (std::ranges::count(checks, lowercase(waiver.check)) == 0)
      throw InputError("{}: {} is not a trait or a scenario; {}", waiver.place, waiver.check,
                       suggest(waiver.check, checks));
    if (waiver.device && std::ranges::count(devices, *waiver.device) == 0)
      throw InputError("{}: the bench has no device named \"{}\"; {}", waiver.place, *waiver.device,
                       suggest(*waiver.device, devices));
  }
}

void keep_quick(Campaign& campaign, const Selection& selection) {
  for (Subject& subject : campaign.subjects) {
    std::erase_if(subject.traits, [&](Trait trait) {
      return std::ranges::count(quick_traits, trait) == 0 && !selection.names(name_of(trait));
    });
  }
  std::erase_if(campaign.trials,
                [&](const Trial& trial) { return !trial.quick && !selection.names(trial.name); });
}

/// Passing its scenarios must not pass a device whose traits the baseline knows nothing of.
void require_counterparts(const Campaign& campaign, const Criteria& criteria) {
  if (!criteria.standard || criteria.baseline() == nullptr) return;
  for (const Subject& subject : campaign.subjects) {
    if (criteria.baseline()->counterpart(subject.id) != nullptr) continue;
    throw InputError("{}: has no {}; take a new baseline, or name the roles to qualify",
                     criteria.standard->name, subject.id.title());
  }
}

const ScenarioRecord* earlier_record(const Trial& trial, const Survey* baseline) {
  if (baseline == nullptr || !trial.device) return nullptr;
  const DeviceRecord* const device = baseline->counterpart(*trial.device);
  return device == nullptr ? nullptr : baseline->find(trial.name, device->id);
}

/// A baseline that went wrong would otherwise weaken every later run unseen.
void note_gaps(const Survey& baseline, Qualification& qualification) {
  for (const DeviceRecord& device : qualification.survey.devices) {
    const Fingerprint& earlier = baseline.counterpart(device.id)->traits;
    Words gaps;
    for (const auto& [trait, measurement] : device.traits) {
      const auto is_known = [](const Measurement& one) { return one.value && !one.is_bound(); };
      if (is_known(measurement) && !(earlier.contains(trait) && is_known(earlier.at(trait))))
        gaps.push_back(name_of(trait));
    }
    if (gaps.empty()) continue;
    qualification.notes.push_back(fmt::format("The baseline has no value for {}, of the {}.",
                                              join(gaps, ", "), device.id.title()));
  }
}

void judge_all(const Campaign& campaign, const Bench& bench, Qualification& qualification) {
  const Criteria& criteria = bench.criteria;
  const Survey& found = qualification.survey;
  qualification.findings = judge_subjects(campaign.subjects, found, bench);
  for (const Trial& trial : campaign.trials) {
    qualification.findings.push_back(judge(trial, *found.find(trial.name, trial.device),
                                           earlier_record(trial, criteria.baseline()),
                                           criteria.margins.general));
  }
  apply_waivers(criteria.waivers, qualification);
  if (const Survey* const baseline = criteria.baseline()) note_gaps(*baseline, qualification);
}

std::string name_of_standard(const Bench& bench, const std::vector<Subject>& subjects) {
  if (bench.criteria.standard) return bench.criteria.standard->name;
  Words names;
  for (const Subject& subject : subjects) {
    const char* const name =
        default_profile(!bench.device({subject.id.role, subject.index}).is_model());
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  return names.empty() ? "its scenarios" : join(names, " and ");
}

Status run_qualify(Invocation& invocation) {
  Bench bench = read_bench(invocation.operands().front());
  apply_flags(invocation, bench.criteria);
  Campaign campaign{.subjects = subjects_of(bench, invocation)};
  BenchTestbed testbed = invocation.testbed(bench);
  campaign.trials = trials_of(campaign.subjects, testbed);
  campaign.alone = [&](const Subject& subject) {
    return std::make_unique<BenchTestbed>(alone_on(testbed.bench(), subject), testbed.options());
  };
  check_waivers(bench, campaign.trials);
  const std::vector<Trial> all_trials = campaign.trials;
  const Selection selection(invocation, bench, campaign);
  selection.narrow(campaign);
  require_counterparts(campaign, bench.criteria);

  Qualification qualification;
  qualification.against = name_of_standard(bench, campaign.subjects);
  qualification.quick = invocation.flag("quick").has_value();
  if (qualification.quick) keep_quick(campaign, selection);

  std::deque<OutputFile> junit_files;
  for (const std::string& path :
       invocation.flag("dry-run") ? Words() : invocation.output_paths("junit.xml", "junit"))
    junit_files.emplace_back(path);
  Surveyor surveyor(campaign, testbed, invocation);
  if (invocation.flag("dry-run")) return report_dry_run(campaign, testbed, {}, invocation);

  qualification.survey = surveyor.survey();
  judge_all(campaign, bench, qualification);
  qualification.left_out = left_out_of(qualification.findings, bench, all_trials);

  for (OutputFile& file : junit_files) {
    file.write(to_junit(qualification, invocation.provenance()));
    file.commit();
  }
  invocation.report(qualification);
  surveyor.conclude(qualification.survey);
  return status_of(qualification.verdict());
}

}  // namespace

Command qualify_command() {
  std::vector<Option> flags{
      {"profile", "NAME", "a built-in profile, or a file of one; overrides the bench"},
      {"baseline", "FILE", "instead, a result of a known-good device"},
      {"margin", "M", "more room: 10%, or TRAIT=10% or TRAIT=1us; may be repeated", 0, true},
      {"waive", "CHECK=WHY", "accept a trait's or a scenario's failure; may be repeated", 0, true},
      {"waivers", "FILE", "the same from a file of [[waiver]] tables", 0, true},
      {"scenario", "FILE", "also play this scenario; may be repeated", 0, true},
      {"soak", "TIME", "the length of each soak"},
      {"quick", "", "only the traits and shipped scenarios that take little time"},
      {"junit", "FILE", "write JUnit XML here, as --out does to junit.xml"}};
  std::ranges::copy(survey_flags(), std::back_inserter(flags));
  return {.name = "qualify",
          .operands = "BENCH [ROLE | CHECK]...",
          .first_operand = "a bench file",
          .takes_more_operands = true,
          .summary = "Holds devices to a profile or a baseline, for CI.",
          .example = "rocelab qualify examples/healthy.toml --quick --out results",
          .flags = std::move(flags),
          .run = run_qualify};
}

}  // namespace rocelab::cli
