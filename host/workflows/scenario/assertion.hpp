#pragma once

#include "common/config/setting.hpp"
#include "workflows/scenario/result.hpp"

namespace rocelab {

/// An [[assert]] of a scenario: bounds on one metric of the whole run, of a flow, or of a QP.
struct Assertion {
  /// A share is a fraction from 0 to 1, such as fairness.
  enum class Unit : std::uint8_t { count, rate, time, share };

  /// Where the assertion is written, for messages.
  std::string place;
  /// An index into the table of metrics in assertion.cpp.
  std::size_t metric = 0;
  std::optional<std::size_t> flow;
  std::optional<std::size_t> qp;
  /// Inclusive bounds, in ns, bit/s or a plain number.
  std::optional<double> min;
  std::optional<double> max;

  /// An unbounded assertion on a metric of the whole run, which is useful for reading that metric.
  static Assertion on(std::string_view metric);

  const std::string& metric_name() const;
  /// For example, "flow 1" or "QP 3". It is empty for the whole run.
  std::string traffic() const;
  /// For example, "goodput of flow 1".
  std::string subject() const;
  /// For example, "at least 5Gbps".
  std::string bounds() const;
  /// Formats a value of the metric with its unit.
  std::string text_of(double value) const;
  Unit unit() const;

  bool allows(double value) const {
    return value >= min.value_or(value) && value <= max.value_or(value);
  }
  /// The assertion fails if the run has no value for the metric.
  AssertionResult judge(const RunResult& result) const;
};

/// `flows` and `qps` are the scenario's numbers of each. Throws InputError.
Assertion read_assertion(const Setting& table, std::size_t flows, std::size_t qps);

}  // namespace rocelab
