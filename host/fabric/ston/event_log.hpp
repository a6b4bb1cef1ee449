#pragma once

#include "base/files.hpp"
#include "fabric/ston/schedule.hpp"

namespace rocelab::fabric {

/// Writes one JSON object a line. The file appears at `commit`.
class EventLog final : public Observer {
 public:
  explicit EventLog(const std::string& path) : file_(path) {}

  void disconnected(TraceTime now, const Circuit& circuit) override;
  void connected(TraceTime now, const Circuit& circuit) override;
  void started(TraceTime now, const Submission& job, const Cluster& cluster) override;
  void finished(TraceTime now, const Submission& job, const Cluster& cluster) override;
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
};

/// Keeps the cluster as it is when one job has started.
class Snapshot final : public Observer {
 public:
  explicit Snapshot(std::string job) : job_(std::move(job)) {}

  void started(TraceTime /*now*/, const Submission& job, const Cluster& cluster) override {
    if (job.id == job_) cluster_ = cluster;
  }
  const std::optional<Cluster>& cluster() const { return cluster_; }

 private:
  std::string job_;
  std::optional<Cluster> cluster_;
};

}  // namespace rocelab::fabric
