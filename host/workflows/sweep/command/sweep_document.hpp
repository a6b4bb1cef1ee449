#pragma once

#include "workflows/common/provenance.hpp"
#include "workflows/sweep/sweep_result.hpp"

namespace rocelab {

/// The text summarizes the CSV file. If there is no file, the text is the CSV itself.
Document document_of(const SweepResult& sweep_result, const Provenance& provenance,
                     bool with_charts);

}  // namespace rocelab
