#pragma once

#include "mechanisms/ecn/probe/marking_curve.hpp"

// Turns what either method of the ECN experiment found into measurements.
namespace rocelab {

/// The choices of `ecn_point`: whether the switch marks by the queue's depth when a frame leaves
/// it, or when the frame enters.
enum class MarkingPoint : std::uint8_t { dequeue, enqueue };

/// Converts an estimate of a depth, widened by `error` and rounded outwards to whole bytes.
Measurement depth_of(const Estimate& estimate, double error);
Measurement share_of(const Estimate& estimate);
Measurement point_of(std::optional<MarkingPoint> point);
/// The null `ecn_pmax` of a switch that has no ramp.
Measurement pmax_of_threshold(const Curve& curve);
/// The traits of a switch that marked nothing in a queue of `bytes`.
Fingerprint unmarked_up_to(double bytes, const std::vector<Evidence>& evidence);

}  // namespace rocelab
