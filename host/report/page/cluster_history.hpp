#pragma once

#include "fabric/ston/schedule.hpp"
#include "report/page/page.hpp"

namespace rocelab {

/// Draws a STON cluster's placement and circuits over time, from a few hundred evenly spaced looks.
class ClusterHistory final : public fabric::Observer {
 public:
  void connected(fabric::TraceTime now, const fabric::Circuit& circuit) override;
  void started(fabric::TraceTime now, const fabric::Submission& job,
               const fabric::Cluster& cluster) override;
  void finished(fabric::TraceTime now, const fabric::Submission& job,
                const fabric::Cluster& cluster) override;

  Pictures pictures() const;

 private:
  struct Look {
    /// For each supernode, the job with the most GPUs there.
    Words tenants;
    /// For each switch, the share of its ports that routes use.
    std::vector<double> ports;
    std::uint64_t circuits_made = 0;
  };

  void look(fabric::TraceTime now, const fabric::Cluster& cluster);

  fabric::TraceTime step_{1'000'000};
  std::vector<Look> looks_;
  Look latest_;
  std::uint64_t circuits_made_ = 0;
  /// As it was with the fewest GPUs free.
  std::optional<fabric::Cluster> fullest_;
};

/// Its tori and circuits in three dimensions, with the circuits that routes use in red.
Pictures pictures_of(const fabric::Cluster& cluster, const std::string& title);

}  // namespace rocelab
