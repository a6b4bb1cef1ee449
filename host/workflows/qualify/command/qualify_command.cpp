#include <algorithm>

#include "workflows/commands.hpp"
#include "workflows/probe/survey_runner.hpp"
#include "workflows/qualify/built_in_tests.hpp"
#include "workflows/qualify/command/qualification_document.hpp"
#include "workflows/scenario/plan.hpp"

namespace rocelab::cli {
namespace {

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
  if (const auto soak = invocation.parsed("soak", parse_soak)) criteria.soak = soak;
}

/// The bench with only this device. Reference devices stand in for any others that a scenario
/// needs.
Bench with_only(Bench bench, const Subject& subject) {
  const Device device = bench.device(subject.seat());
  // Remove every device, except a switch that lies between the tester and the hosts.
  std::erase_if(bench.devices, [&](const auto& entry) {
    return entry.first != Role::network_switch || bench.limits.direct_cable;
  });
  bench.devices[subject.id.role] = {device};
  return bench;
}

BenchConditions conditions_of(const Subject& subject, const BenchTestbed& testbed) {
  const Bench& bench = testbed.bench();
  const Criteria& criteria = bench.criteria;
  BenchConditions conditions{
      .network = testbed.network(Cabling::alone(subject.id.role, subject.index)),
      .cable_delay = bench.delay.value_or(Duration()),
      .soak = criteria.soak,
      .expected = bench.expected(subject.seat())};
  // A real device has limits that no trait describes, so a baseline's traits cannot predict how it
  // will do in a scenario.
  const bool is_predictable = !conditions.network.real_time || criteria.baseline() == nullptr;
  // Keep only the traits that may predict the goodput. A waived trait may not.
  std::erase_if(conditions.expected, [&](const auto& entry) {
    return !is_predictable || std::ranges::any_of(criteria.waivers, [&](const Waiver& waiver) {
      return covers(waiver, name_of(entry.first), subject.id);
    });
  });
  return conditions;
}

std::vector<TestCase> test_cases_of(const std::vector<Subject>& subjects,
                                    const BenchTestbed& testbed) {
  std::vector<TestCase> tests;
  for (const Subject& subject : subjects) {
    std::ranges::move(built_in_tests(subject.id, conditions_of(subject, testbed)),
                      std::back_inserter(tests));
  }
  for (const std::string& path : testbed.bench().criteria.scenarios) {
    TestCase test = read_test_case(path);
    const auto has_same_name = [&](const TestCase& other) {
      return lowercase(other.name) == lowercase(test.name);
    };
    if (std::ranges::any_of(tests, has_same_name) || find_trait(lowercase(test.name)))
      throw InputError("{}: another check is named {}; rename the file", path, test.name);
    // This throws if the bench cannot play the scenario, which is better found before any
    // measuring.
    make_plan(std::get<Scenario>(test.content), testbed);
    tests.push_back(std::move(test));
  }
  return tests;
}

/// Throws InputError if a waiver names an unknown check or device. One file of waivers may serve
/// several benches, so a check of a role that this bench lacks is no error.
void check_waivers(const Bench& bench, const std::vector<TestCase>& tests) {
  Words checks = trait_names();
  Words devices;
  for (const TestCase& test : tests) checks.push_back(lowercase(test.name));
  for (const Role role : all_roles) {
    for (const TestCase& test : built_in_tests(DeviceId::of(role, ""), {}))
      checks.push_back(test.name);
  }
  for (const Seat& seat : bench.seats()) devices.push_back(bench.id_of(seat).name);
  for (const Waiver& waiver : bench.criteria.waivers) {
    if (!has(checks, lowercase(waiver.check)))
      throw InputError("{}: {} is not a trait or a scenario; {}", waiver.place, waiver.check,
                       suggest(waiver.check, checks));
    if (waiver.device && !has(devices, *waiver.device))
      throw InputError("{}: the bench has no device named \"{}\"; {}", waiver.place, *waiver.device,
                       suggest(*waiver.device, devices));
  }
}

void keep_quick(Campaign& campaign, const Selection& selection) {
  for (Subject& subject : campaign.subjects) {
    std::erase_if(subject.traits, [&](Trait trait) {
      return !declaration(trait).quick && !selection.is_named(name_of(trait));
    });
  }
  std::erase_if(campaign.tests, [&](const TestCase& test) {
    return !test.quick && !selection.is_named(test.name);
  });
}

/// Throws InputError if the baseline lacks a device. That device would otherwise pass on its
/// scenarios alone.
void require_counterparts(const Campaign& campaign, const Criteria& criteria) {
  if (!criteria.standard || criteria.baseline() == nullptr) return;
  for (const Subject& subject : campaign.subjects) {
    if (criteria.baseline()->counterpart(subject.id) != nullptr) continue;
    throw InputError("{}: has no {}; take a new baseline, or name the roles to qualify",
                     criteria.standard->name, subject.id.title());
  }
}

const ScenarioRecord* baseline_record(const TestCase& test, const Survey* baseline) {
  if (baseline == nullptr || !test.device) return nullptr;
  const DeviceRecord* const device = baseline->counterpart(*test.device);
  return device == nullptr ? nullptr : baseline->find(test.name, device->id);
}

/// Notes the traits that the baseline failed to measure, since no run against it can check them.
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
  for (const TestCase& test : campaign.tests) {
    qualification.findings.push_back(judge(test, *found.find(test.name, test.device),
                                           baseline_record(test, criteria.baseline()),
                                           criteria.margins.general));
  }
  apply_waivers(criteria.waivers, qualification);
  if (const Survey* const baseline = criteria.baseline()) note_gaps(*baseline, qualification);
}

std::string name_of_standard(const Bench& bench, const std::vector<Subject>& subjects) {
  if (bench.criteria.standard) return bench.criteria.standard->name;
  Words names;
  for (const Subject& subject : subjects) {
    const char* const name = default_profile(!bench.device(subject.seat()).is_model());
    if (!has(names, name)) names.emplace_back(name);
  }
  return names.empty() ? "its scenarios" : join(names, " and ");
}

Status run_qualify(Invocation& invocation) {
  TesterContext tester(invocation);
  Bench bench = read_bench(invocation.operands().front());
  apply_flags(invocation, bench.criteria);
  Campaign campaign{.subjects = subjects_of(bench, invocation)};
  BenchTestbed testbed = tester.testbed(bench);
  campaign.tests = test_cases_of(campaign.subjects, testbed);
  campaign.isolated_testbed = [&](const Subject& subject) {
    return std::make_unique<BenchTestbed>(with_only(testbed.bench(), subject), testbed.options());
  };
  check_waivers(bench, campaign.tests);
  const std::vector<TestCase> all_tests = campaign.tests;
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
  SurveyRunner runner(campaign, testbed, tester);
  if (invocation.flag("dry-run")) return report_dry_run(campaign, testbed, {}, tester);

  qualification.survey = runner.survey();
  judge_all(campaign, bench, qualification);
  qualification.left_out = left_out_of(qualification.findings, bench, all_tests);

  for (OutputFile& file : junit_files) {
    file.write(to_junit(qualification, tester.provenance()));
    file.commit();
  }
  return runner.publish(document_of(qualification), qualification.survey);
}

}  // namespace

Command qualify_command() {
  const Options flags{
      {"profile", "NAME", "a built-in profile, or a file of one; overrides the bench"},
      {"baseline", "FILE", "instead, a result of a known-good device"},
      {"margin", "M", "extra tolerance: 10%, TRAIT=10% or TRAIT=1us; may be repeated", 0, true},
      {"waive", "CHECK=WHY", "accept a trait's or a scenario's failure; may be repeated", 0, true},
      {"waivers", "FILE", "read waivers from a file of [[waiver]] tables", 0, true},
      {"scenario", "FILE", "also play this scenario; may be repeated", 0, true},
      {"soak", "TIME", "the length of each soak"},
      {"quick", "", "only the traits and built-in scenarios that take little time"},
      {"junit", "FILE", "write JUnit XML here, as --out does to junit.xml"}};
  return {.name = "qualify",
          .operands = "BENCH [ROLE | CHECK]...",
          .first_operand = "a bench file",
          .takes_more_operands = true,
          .summary = "Holds devices to a profile or a baseline, for CI.",
          .example = "rocelab qualify examples/healthy.toml --quick --out results",
          .flags = flags + survey_flags(),
          .run = run_qualify};
}

}  // namespace rocelab::cli
