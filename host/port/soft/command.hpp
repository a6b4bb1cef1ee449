#pragma once

#include <variant>

#include "port/port.hpp"
#include "wire/stencil.hpp"

namespace rocelab {

class SoftEngine;

namespace command {

struct Connect {
  Qpn qp{};
  /// Empty closes it.
  std::optional<Connection> connection;
};

struct Settings {
  Reflexes reflexes;
  Recording recording;
};

struct NoRules {};

struct Start {
  TrainId id;
  Train train;
  TrainShape shape;
  /// Of a message's first, middle and last frames. Empty if they are to be built one by one.
  std::vector<std::pair<Stencil, Packet>> stencils;
};

struct Forward {
  /// Null stops it.
  SoftEngine* egress = nullptr;
  Forwarding forwarding;
};

}  // namespace command

/// What a Port tells the software engine.
using SoftCommand = std::variant<command::Connect, command::Settings, Rule, command::NoRules,
                                 command::Start, TrainChange, RawFrames, command::Forward>;

/// A Port whose engine is a SoftEngine, on this thread or another.
class CommandPort : public Port {
 public:
  using Port::Port;

 protected:
  virtual void submit(SoftCommand command) = 0;
  /// Only to be named in a command.
  virtual SoftEngine& engine() = 0;
  /// Whether one thread runs both engines.
  virtual bool shares_thread_with(const CommandPort& other) const = 0;

 private:
  void apply_connection(Qpn qp, const std::optional<Connection>& connection) final;
  void apply_settings() final;
  void apply_rule(std::size_t index, const Rule& rule, std::size_t stored) final;
  void apply_no_rules() final;
  void apply_train(TrainId id, const Running& running) final;
  void apply_change(const TrainChange& change, const Running& running) final;
  void apply_raw(RawFrames frames) final;
  void apply_forwarding(Port* egress, const Forwarding& forwarding) final;

  std::vector<std::pair<Stencil, Packet>> stencils_for(const Train& train, const TrainShape& shape);

  IcrcPatches patches_;
};

}  // namespace rocelab
