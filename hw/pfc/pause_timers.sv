// Obeys pause frames: keeps, for each priority, when its pause begins and ends.
// A pause must be known Lead cycles before it begins, and three more after it is pushed. One that
// begins within Early cycles of the end of the last is joined to it.
module pause_timers import layout_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  stamp_t      now_i,
  input  logic [25:0] quantum_i,

  // Its time is when it takes effect. It cannot wait; if there is no room for it, lost_o pulses.
  input  logic        valid_i,
  input  pause_t      pause_i,
  output logic        lost_o,

  // As of TrainLead ahead, for a job that the stepper took two cycles ago.
  output paused_t     trains_o[8],
  // For a source whose flag, one cycle later, offers a frame to the arbiter.
  output logic [7:0]  holds_o,
  output activity_t   activity_o
);
  // How long before a pause ends its parked trains are given back, so that the first is on time.
  localparam int unsigned Early = 10;
  localparam int unsigned Lead = TrainLead + Early + 3;
  localparam int unsigned Between = TrainLead - ArbiterLead - 5;

  logic room, due, valid1_q, valid2_q;
  pause_t pause;
  stamp_t at1_q, at2_q, horizon_q, early_horizon_q, begins_q[8], ends2_q[8];
  logic [23:0] cycles1_q[8];
  logic [7:0] named1_q, named2_q, stops1_q, stops2_q, running_q, paused_q;
  logic [Between+2:0][7:0] history_q;
  activity_t queue_activity;

  timed_queue #(.T(pause_t), .Depth(Waiting), .Lead(Lead)) u_pauses (
    .clk_i, .rst_i, .now_i,
    .room_o(room), .push_i(valid_i && room), .data_i(pause_i),
    .hold_i(1'b0), .due_o(due), .data_o(pause), .pop_i(due), .activity_o(queue_activity)
  );

  assign lost_o = valid_i && !room;

  always_ff @(posedge clk_i) begin
    // A hold ends two cycles later than it might, since a frame that is overdue leaves at once.
    if (paused_q != '0 || history_q != '0 || holds_o != '0) begin
      holds_o <= history_q[Between] | history_q[Between+1] | history_q[Between+2];
      history_q <= {history_q[Between+1:0], paused_q};
    end
    if (running_q != '0 || valid2_q) begin
      for (int i = 0; i < 8; i++) begin
        if (running_q[i]) begin
          automatic logic begun = begins_q[i] <= horizon_q;
          automatic logic running = trains_o[i].ends > horizon_q;
          {running_q[i], paused_q[i]} <= {running, begun && running};
          trains_o[i].begun <= begun;
          trains_o[i].lasting <= trains_o[i].ends > early_horizon_q;
        end
        if (valid2_q && named2_q[i] && (running_q[i] || stops2_q[i])) begin
          if (!running_q[i]) {begins_q[i], trains_o[i].begun} <= {at2_q, 1'b0};
          trains_o[i].ends <= ends2_q[i];
          running_q[i] <= 1'b1;
        end
      end
    end
    if (valid1_q) begin
      {at2_q, named2_q, stops2_q} <= {at1_q, named1_q, stops1_q};
      for (int i = 0; i < 8; i++) ends2_q[i] <= at1_q + stamp_t'(cycles1_q[i]);
    end
    if (due) begin
      {at1_q, named1_q} <= {pause.at, pause.priorities};
      for (int i = 0; i < 8; i++) begin
        stops1_q[i] <= pause.quanta[i] != '0;
        cycles1_q[i] <= 24'((42'(pause.quanta[i]) * 42'(quantum_i)) >> QuantumFraction);
      end
    end
    {valid2_q, valid1_q} <= {valid1_q, due};
    horizon_q <= later(now_i, TrainLead);
    early_horizon_q <= later(now_i, TrainLead + Early);
    if (rst_i) begin
      {running_q, paused_q, history_q, holds_o} <= '0;
      for (int i = 0; i < 8; i++) {trains_o[i].begun, trains_o[i].lasting} <= '0;
    end
  end

  always_comb begin
    activity_o = queue_activity;
    activity_o.busy |= valid1_q || valid2_q || running_q != paused_q || holds_o != paused_q;
    if (running_q != '0) begin
      activity_o.busy |= history_q != {Between + 3{paused_q}};
      for (int i = 0; i < 8; i++) activity_o = either(activity_o, waiting_for(running_q[i], trains_o[i].ends, Lead));
    end
  end
endmodule
