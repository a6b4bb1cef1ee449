#pragma once

#include "report/report.hpp"

// What the text reports share.
namespace rocelab {

/// Columns as wide as their widest cell. The last cell of a row sets no width, so it may be long.
std::string table(const std::vector<Words>& rows);

std::string footer(const Provenance& provenance);

}  // namespace rocelab
