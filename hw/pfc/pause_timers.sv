// Applies received pause frames, tracking when each priority's pause begins and ends.
//
// A pause must be pushed at least Lead + 3 cycles before it begins. A pause that begins within
// EarlyRelease cycles of the end of the previous one is merged with it.
module pause_timers import layout_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  stamp_t      now_i,
  input  logic [25:0] quantum_i,  // cycles in a pause quantum, with QuantumFraction fractional bits

  // pause_i.at is when the pause takes effect. There is no back-pressure: lost_o pulses if the queue is
  // full.
  input  logic        valid_i,
  input  pause_t      pause_i,
  output logic        lost_o,

  // Each priority's state, for train_stepper. It describes the time TrainLead - 2 cycles from now,
  // because train_stepper reads it two cycles after it picks a train.
  output paused_t     trains_o[8],
  // A bit for each priority that is paused ArbiterLead + 1 cycles from now. The extra cycle is for
  // the register in which a source of frames computes its due_o.
  output logic [7:0]  paused_priorities_o,
  output activity_t   activity_o
);
  // Trains are released this many cycles before their pause ends, so that the first is on time.
  localparam int unsigned EarlyRelease = 10;
  // A pause leaves the queue this long before it begins. It takes three cycles to arm its timer.
  localparam int unsigned Lead = TrainLead + EarlyRelease + 3;
  // paused_q is timed for the trains, which work TrainLead - ArbiterLead cycles further ahead than
  // the arbiter. history_q delays it by that difference, less the five registers that are on the
  // path anyway: horizon_q, paused_q, history_q[0], the output, and the source's due_o.
  localparam int unsigned TrainToArbiterDelay = TrainLead - ArbiterLead - 5;

  logic room, due, valid1_q, valid2_q;
  pause_t pause;
  stamp_t at1_q, at2_q, begins_q[8], ends2_q[8];
  stamp_t horizon_q, early_horizon_q;  // the time that trains_o describes, and EarlyRelease later
  logic [23:0] duration1_q[8];  // in cycles
  // These have a bit for each priority.
  logic [7:0] enabled1_q, enabled2_q;  // the frame's class-enable vector
  logic [7:0] xoff1_q, xoff2_q;  // its quanta are not zero
  logic [7:0] armed_q;  // a pause is pending or in force
  logic [7:0] paused_q;  // a pause is in force at horizon_q
  logic [TrainToArbiterDelay+2:0][7:0] history_q;  // past values of paused_q, the newest lowest
  activity_t queue_activity;

  timed_queue #(.T(pause_t), .Depth(TimedQueueDepth), .Lead(Lead)) u_pauses (
    .clk_i, .rst_i, .now_i,
    .room_o(room), .push_i(valid_i && room), .data_i(pause_i),
    .hold_i(1'b0), .due_o(due), .data_o(pause), .pop_i(due), .activity_o(queue_activity)
  );

  assign lost_o = valid_i && !room;

  always_ff @(posedge clk_i) begin
    // Keep each paused bit set for two more cycles. A frame that waited leaves as soon as the bit
    // clears, and would otherwise reach the wire before the pause ends.
    if (paused_q != '0 || history_q != '0 || paused_priorities_o != '0) begin
      paused_priorities_o <= history_q[TrainToArbiterDelay] | history_q[TrainToArbiterDelay+1] |
                             history_q[TrainToArbiterDelay+2];
      history_q <= {history_q[TrainToArbiterDelay+1:0], paused_q};
    end
    if (armed_q != '0 || valid2_q) begin
      for (int i = 0; i < 8; i++) begin
        if (armed_q[i]) begin
          automatic logic begun = begins_q[i] <= horizon_q;
          automatic logic armed = trains_o[i].ends > horizon_q;
          {armed_q[i], paused_q[i]} <= {armed, begun && armed};
          trains_o[i].begun <= begun;
          trains_o[i].lasting <= trains_o[i].ends > early_horizon_q;
        end
        // An XOFF arms an idle timer. Any pause frame replaces the end of an armed one, so an XON,
        // whose duration is zero, ends the pause at its own time.
        if (valid2_q && enabled2_q[i] && (armed_q[i] || xoff2_q[i])) begin
          if (!armed_q[i]) {begins_q[i], trains_o[i].begun} <= {at2_q, 1'b0};
          trains_o[i].ends <= ends2_q[i];
          armed_q[i] <= 1'b1;
        end
      end
    end
    if (valid1_q) begin
      {at2_q, enabled2_q, xoff2_q} <= {at1_q, enabled1_q, xoff1_q};
      for (int i = 0; i < 8; i++) ends2_q[i] <= at1_q + stamp_t'(duration1_q[i]);
    end
    if (due) begin
      {at1_q, enabled1_q} <= {pause.at, pause.priorities};
      for (int i = 0; i < 8; i++) begin
        xoff1_q[i] <= pause.quanta[i] != '0;
        duration1_q[i] <= 24'((42'(pause.quanta[i]) * 42'(quantum_i)) >> QuantumFraction);
      end
    end
    {valid2_q, valid1_q} <= {valid1_q, due};
    horizon_q <= later(now_i, TrainLead);
    early_horizon_q <= later(now_i, TrainLead + EarlyRelease);
    if (rst_i) begin
      {armed_q, paused_q, history_q, paused_priorities_o} <= '0;
      for (int i = 0; i < 8; i++) {trains_o[i].begun, trains_o[i].lasting} <= '0;
    end
  end

  always_comb begin
    activity_o = queue_activity;
    activity_o.busy |= valid1_q || valid2_q || armed_q != paused_q ||
        paused_priorities_o != paused_q;
    if (armed_q != '0) begin
      activity_o.busy |= history_q != {TrainToArbiterDelay + 3{paused_q}};
      for (int i = 0; i < 8; i++) begin
        activity_o = merge_activity(activity_o, waiting_for(armed_q[i], trains_o[i].ends, Lead));
      end
    end
  end
endmodule
