#pragma once

#include <cstdint>
#include <string>

#include "diagnosis/assessment.hpp"
#include "diagnosis/checkup.hpp"
#include "diagnosis/comparison.hpp"
#include "diagnosis/explanation.hpp"
#include "port/exactness.hpp"
#include "scenario/plan.hpp"
#include "scenario/result.hpp"

namespace rocelab {

/// What a result needs in order to be repeated, and trusted.
struct Provenance {
  std::string engine;
  std::uint64_t seed = 0;
  /// Of the `dpdk` engine, over all its experiments.
  std::optional<Exactness> exactness;
  /// Why the bench was treated as in place, if it does not say so itself.
  std::optional<std::string> in_place_reason;
};

struct Localization : Assessment {
  /// With a scenario, this gives the verdict.
  std::optional<Explanation> explanation;
};

struct Qualification : Assessment {
  /// The profile's or the baseline's name.
  std::string against;
  bool quick = false;
};

std::string name_of(Verdict verdict);
std::string name_of(Outcome outcome);
std::string name_of(Check::Result result);

/// Each is a whole document that ends with a newline.
std::string to_text(const Survey& survey, const Provenance& provenance);
/// `background` follows the verdict.
std::string to_text(const Localization& localization, const Provenance& provenance,
                    const std::string& background = "");
std::string to_text(const Qualification& qualification, const Provenance& provenance);
std::string to_text(const Comparison& comparison);
std::string to_text(const std::vector<ProfileFile>& profiles);
std::string to_text(const RunResult& result, const Provenance& provenance);
std::string to_text(const Plan& plan, const Provenance& provenance);
std::string to_text(const Rerouting& rerouting);
std::string to_text(const Checkup& checkup, const Provenance& provenance);

std::string to_json(const Survey& survey, const Provenance& provenance);
std::string to_json(const Localization& localization, const Provenance& provenance);
std::string to_json(const Qualification& qualification, const Provenance& provenance);
std::string to_json(const Comparison& comparison);
std::string to_json(const std::vector<ProfileFile>& profiles);
std::string to_json(const RunResult& result, const Provenance& provenance);
std::string to_json(const Plan& plan, const Provenance& provenance);
std::string to_json(const Checkup& checkup, const Provenance& provenance);
std::string error_to_json(const std::string& message);

std::string to_junit(const Qualification& qualification, const Provenance& provenance);

}  // namespace rocelab
