#pragma once

#include <functional>

#include "common/result/document.hpp"
#include "traits/profile.hpp"
#include "traits/survey.hpp"

// The result of `probe`, and the parts of it that `localize`, `qualify` and `compare` use too.
namespace rocelab {

Document document_of(const Survey& survey);

/// "receiver.soak", or "receiver.soak of fast" if the device has a name.
std::string title_of(const std::string& check, const std::optional<DeviceId>& device);
/// The frames that prove a measurement, as a clause.
std::string evidence_text(const std::vector<Evidence>& frames, Role device);

/// The trait's name, and then its value and interval, or else the reason why it has no value.
Words measurement_cells(Trait trait, const Measurement& measurement);
/// Adds a table with the rows that `add_rows` gives for each device. Devices that have names or
/// real hosts each get their own copy of `table`; otherwise they share one.
void add_device_tables(Document& document, const Survey& survey, Table table,
                       const std::function<void(const DeviceRecord&, Table&)>& add_rows);

Ladder evidence_chart(const std::string& title, const std::vector<Evidence>& frames, Role device);
/// Adds a plot of each raw curve that the device's experiments recorded.
void add_curve_charts(Charts& charts, const DeviceRecord& device, const Profile& expected);
/// An empty chart that shows measurements as multiples of what `basis` describes.
Bars ratio_chart(const std::string& title, const std::string& basis);
/// Adds the measurement's interval as a multiple of `basis`, if both are positive numbers.
void add_ratio(Bars& chart, const std::string& row, const Measurement& measurement,
               const Value& basis, Tone tone);

/// Plots a response curve, beside the one of `others` that has the same stimulus, if any has.
Plot response_chart(const ResponseCurve& response, const std::optional<DeviceId>& device,
                    const std::string& name, std::span<const ResponseCurve> others,
                    const std::string& others_name);

}  // namespace rocelab
