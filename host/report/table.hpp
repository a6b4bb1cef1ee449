#pragma once

#include "report/report.hpp"

// What the text reports share.
namespace rocelab {

/// Columns as wide as their widest cell. The last cell of a row sets no width, so it may be long.
std::string table(const std::vector<Words>& rows);

std::string indented(const Words& lines);

/// Text from a file or a host, with nothing in it that a terminal would obey.
std::string printable(std::string text);

/// "receiver.soak", or with a named device "receiver.soak of fast".
std::string title_of(const std::string& check, const std::optional<DeviceId>& device);

std::string evidence_text(const std::vector<Evidence>& frames, Role device);

std::string footer(const Provenance& provenance);

}  // namespace rocelab
