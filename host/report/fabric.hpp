#pragma once

#include "fabric/deploy/check.hpp"
#include "fabric/planning/contest.hpp"
#include "fabric/planning/migration.hpp"
#include "fabric/scenario_export.hpp"
#include "fabric/simulation/drill.hpp"
#include "report/document.hpp"

namespace rocelab {

Document document_of(const fabric::Topology& topology, const fabric::Description& description);
/// `claim` is a multiple of a fat-tree's bisection, for which each is tested.
Document document_of(const fabric::Contest& contest, const fabric::ContestTerms& terms,
                     std::optional<double> claim);

/// With `listed`, the JSON has every flow.
Document document_of(const fabric::Topology& topology, fabric::Played& played,
                     const fabric::PlayTerms& terms, bool listed);
Document document_of(const fabric::Topology& topology, const fabric::RouteAudit& audit,
                     fabric::RoutingKind routing);
/// Of one flow.
Document document_of(const fabric::Topology& topology, std::span<const fabric::Use> route);
Document document_of(const fabric::Topology& topology, const fabric::Drill& drill);
/// `link` is of a topology, where there is one.
Document document_of(const fabric::Exported& exported, const std::string& path,
                     const std::string& link = "");

Document document_of(const fabric::Deployment& deployment, const std::string& folder);
Document document_of(const fabric::Check& check);
Document document_of(const fabric::Topology& from, const fabric::Topology& to,
                     std::span<const fabric::MigrationStage> stages);
/// `lost` is what the format could not hold.
Document document_of_file(const std::string& path, const std::string& format, const Words& lost);

}  // namespace rocelab
