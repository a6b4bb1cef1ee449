#pragma once

#include "workflows/common/tester_context.hpp"
#include "workflows/diagnosis/assessment.hpp"
#include "workflows/qualify/campaign.hpp"
#include "workflows/qualify/checkpoint.hpp"

// The steps that `probe`, `localize` and `qualify` share: choosing, measuring and judging devices.
namespace rocelab::cli {

/// Returns the flags `--device`, `--resume` and `--dry-run`.
Options survey_flags();

/// The bench's devices, or only those that `--device` names, each with all its traits. Throws
/// InputError if there are none.
std::vector<Subject> subjects_of(const Bench& bench, const Invocation& invocation);

/// The roles, traits and scenarios that the user named after the bench. Naming none selects all.
class Selection {
 public:
  /// Throws InputError for a name that is unknown, or of a role that no subject has.
  Selection(const Invocation& invocation, const Bench& bench, const Campaign& campaign);

  /// Whether the user named this role, trait or scenario.
  bool is_named(const std::string& name) const;
  /// Removes from the campaign whatever was not selected.
  void narrow(Campaign& campaign) const;

 private:
  Words names_;
};

/// Runs a campaign: all the probes and test cases of one command. It shows progress on a terminal,
/// and keeps a checkpoint under `--out`.
class SurveyRunner {
 public:
  /// Sends nothing. Throws InputError for a device that the engine cannot be cabled to, and for a
  /// checkpoint that would be lost or cannot be resumed.
  SurveyRunner(Campaign campaign, BenchTestbed& testbed, TesterContext& tester);

  /// An interrupted run still returns what it measured. If frames reveal a switch between the
  /// tester and the hosts, the measurements start again with the bench treated as in place.
  Survey survey();
  /// Publishes the result. Then it removes the checkpoint, or says why the run was cut short.
  Status publish(Document document, const Survey& survey);

 private:
  Campaign campaign_;
  BenchTestbed& testbed_;
  TesterContext& tester_;
  std::optional<Checkpoint> checkpoint_;
  /// Whether this run has reported progress, and so has written to the checkpoint if there is one.
  bool has_saved_ = false;
};

/// Prints what a campaign would do, without touching a wire or a host. `notes` describe anything
/// else that the command would do.
Status report_dry_run(const Campaign& campaign, const BenchTestbed& testbed, Words notes,
                      TesterContext& tester);

/// Throws RunError if the survey was interrupted before it measured anything.
void require_some_value(const Survey& survey);

/// The findings of every subject's traits.
std::vector<Finding> judge_subjects(const std::vector<Subject>& subjects, const Survey& survey,
                                    const Bench& bench);
/// The bench's traits, and the `tests`, for which there is no finding.
std::vector<Finding> left_out_of(const std::vector<Finding>& findings, const Bench& bench,
                                 const std::vector<TestCase>& tests = {});

}  // namespace rocelab::cli
