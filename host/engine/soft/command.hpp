#pragma once

#include <variant>

#include "engine/port.hpp"
#include "wire/frame_template.hpp"

namespace rocelab {

class SoftEngine;

namespace command {

struct Connect {
  Qpn qp{};
  /// An empty value closes the QP.
  std::optional<Connection> connection;
};

struct Settings {
  Reflexes reflexes;
  Recording recording;
};

/// Removes all the rules.
struct NoRules {};

struct Start {
  TrainId id;
  Train train;
  TrainShape shape;
  /// The template and headers of a message's first, middle and last frames. Empty if each frame
  /// must be built.
  std::vector<std::pair<FrameTemplate, Packet>> templates;
};

struct Forward {
  /// Null stops forwarding.
  SoftEngine* egress = nullptr;
  Forwarding forwarding;
};

}  // namespace command

/// A command from a Port to the software engine.
using SoftCommand = std::variant<command::Connect, command::Settings, Rule, command::NoRules,
                                 command::Start, TrainChange, RawFrames, command::Forward>;

/// A Port that turns each call into a SoftCommand, for a SoftEngine on this thread or another.
class CommandPort : public Port {
 public:
  using Port::Port;

 protected:
  virtual void submit(SoftCommand command) = 0;
  /// Use this only to identify the engine in a command, since it may run on another thread.
  virtual SoftEngine& engine() = 0;
  /// Whether this Port's engine and the other's run on the same thread, as forwarding requires.
  virtual bool shares_thread_with(const CommandPort& other) const = 0;

 private:
  void apply_connection(Qpn qp, const std::optional<Connection>& connection) final;
  void apply_settings() final;
  void apply_rule(std::size_t index, const Rule& rule, std::size_t store_address) final;
  void apply_no_rules() final;
  void apply_train(TrainId id, const Running& running) final;
  void apply_change(const TrainChange& change, const Running& running) final;
  void apply_raw(RawFrames frames) final;
  void apply_forwarding(Port* egress, const Forwarding& forwarding) final;

  std::vector<std::pair<FrameTemplate, Packet>> templates_for(const Train& train,
                                                              const TrainShape& shape);

  /// Tables, shared by the templates, that correct a template's ICRC for each PSN.
  IcrcPatches patches_;
};

}  // namespace rocelab
