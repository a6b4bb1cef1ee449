#pragma once

#include "workflows/diagnosis/explanation.hpp"
#include "workflows/diagnosis/fix_search.hpp"

namespace rocelab {

/// Tests whether twins explain the symptoms of some runs: they must have the main symptom about as
/// severely, and lose it when a few traits are restored.
class TwinProof {
 public:
  /// `symptoms` are those of the `observed` runs, and there must be at least one.
  TwinProof(const FixSearch& search, const Runs& observed, const MetricList& symptoms);

  /// Each symptom's value in the observed runs, on the twins and on the expected devices.
  const std::vector<Symptom>& symptoms() const { return values_; }
  /// Whether the twins have the main symptom at all, and whether they have it as severely.
  bool twins_show_it() const { return twins_show_it_; }
  bool twins_match() const { return twins_match_; }
  bool expected_devices_show_it() const { return expected_show_it_; }

  bool has_fix() const { return !fixes_.empty(); }
  /// Discards each fix that changes a DUT which `is_suspect` refuses.
  void keep_fixes_of(const std::function<bool(std::size_t dut)>& is_suspect);
  /// Every change in the fixes, as a cause.
  std::vector<Cause> causes(std::span<const DeviceUnderTest> duts) const;
  /// Whether the causes are on several devices, none of which gives a symptom alone.
  bool is_interaction() const;

  /// Twins that are free of the symptoms, and otherwise as like the devices as may be.
  TwinSet sound_twins() const;

 private:
  /// All the changes that are in some fix.
  Subset changes_in_fixes() const;

  FixSearch search_;
  std::vector<Symptom> values_;
  /// The symptoms that the twins have as the observed runs do. A fix must remove them all.
  MetricList shared_;
  bool twins_show_it_ = false;
  bool twins_match_ = false;
  bool expected_show_it_ = false;
  std::vector<Subset> fixes_;
};

}  // namespace rocelab
