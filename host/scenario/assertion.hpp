#pragma once

#include "config/document.hpp"
#include "scenario/result.hpp"

namespace rocelab {

/// Bounds on one figure of a run, of one of its flows, or of one of its QPs.
struct Assertion {
  std::string place;
  std::size_t metric = 0;
  std::optional<std::size_t> flow;
  std::optional<std::size_t> qp;
  /// In ns, bit/s or a plain number. Both ends are included.
  std::optional<double> min;
  std::optional<double> max;

  /// With no bounds, of a whole run.
  static Assertion on(std::string_view metric);

  /// "goodput of flow 1", and "at least 5Gbps".
  std::string subject() const;
  std::string bounds() const;
  std::string text_of(double value) const;
  bool is_share() const;

  /// One on a figure that the run does not have fails.
  AssertionResult judge(const RunResult& result) const;
};

/// Throws InputError.
Assertion read_assertion(const Setting& table, std::size_t flows, std::size_t qps);

}  // namespace rocelab
