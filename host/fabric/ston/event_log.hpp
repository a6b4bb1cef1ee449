#pragma once

#include "common/files.hpp"
#include "fabric/ston/schedule.hpp"

namespace rocelab::fabric {

/// Logs each event as one line of JSON. The file appears only when `commit` is called.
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

/// Saves a copy of the cluster at the moment when a given job has started.
class Snapshot final : public Observer {
 public:
  explicit Snapshot(std::string job) : job_id_(std::move(job)) {}

  void started(TraceTime /*now*/, const Submission& job, const Cluster& cluster) override {
    if (job.id == job_id_) cluster_ = cluster;
  }
  const std::optional<Cluster>& cluster() const { return cluster_; }

 private:
  std::string job_id_;
  std::optional<Cluster> cluster_;
};

}  // namespace rocelab::fabric
