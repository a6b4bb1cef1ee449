// Runs up to Trains trains, each on its own fixed-point schedule, and offers their frames in the
// order in which they are due. Windows follow ACKs, and NAKs rewind, with no host in the path.
module train_scheduler import layout_pkg::*, engine_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  stamp_t         now_i,
  input  sweep_t         sweep_i,
  input  delay_t         window_delay_i,
  input  delay_t         rewind_delay_i,
  input  logic           go_back_0_i,

  input  logic           start_valid_i,
  input  train_command_t start_i,
  output logic           start_taken_o,

  output logic           change_room_o,
  input  logic           change_push_i,
  input  change_t        change_i,

  // Cannot wait. If there is no room for it, lost_o pulses.
  input  logic           feedback_valid_i,
  input  feedback_t      feedback_i,
  output logic           lost_o,

  output logic           due_o,
  output request_t       request_o,
  input  logic           pop_i,

  output activity_t      activity_o
);
  // ------------------------------------------------ from a connection's feedback to its train

  typedef struct packed {
    logic  wants_acks;
    logic  wants_naks;
    slot_t slot;
  } listener_t;

  typedef struct packed {
    slot_t     slot;
    feedback_t feedback;
  } addressed_t;

  listener_t listener, new_listener;
  feedback_t feedback_q;
  addressed_t addressed;
  logic feedback_valid_q, wanted, feedback_room, addressed_valid, feedback_taken, feedback_busy;
  logic listens;

  assign listens = start_i.train.windowed || start_i.train.rewind_on_nak;
  assign new_listener = '{wants_acks: !sweep_i.active && start_i.train.windowed, wants_naks: !sweep_i.active, slot: start_i.slot};

  table_ram #(.T(listener_t), .Depth(Connections)) u_listeners (
    .clk_i,
    .write_i      (sweep_i.active || (start_taken_o && listens)),
    .write_index_i(sweep_i.active ? sweep_i.index : start_i.train.connection),
    .data_i       (new_listener),
    .read_i       (feedback_valid_i),
    .read_index_i (feedback_i.connection),
    .data_o       (listener)
  );

  always_ff @(posedge clk_i) begin
    feedback_valid_q <= !rst_i && feedback_valid_i;
    if (feedback_valid_i) feedback_q <= feedback_i;
  end

  assign wanted = feedback_valid_q && (feedback_q.nak ? listener.wants_naks : listener.wants_acks);
  assign lost_o = wanted && !feedback_room;

  fifo #(.T(addressed_t), .Depth(Trains)) u_feedback (
    .clk_i, .rst_i,
    .room_o(feedback_room), .push_i(wanted && feedback_room), .data_i({listener.slot, feedback_q}),
    .valid_o(addressed_valid), .data_o(addressed), .pop_i(feedback_taken), .busy_o(feedback_busy)
  );

  // ------------------------------------------------ changes, from the host and from NAKs

  rewind_t new_rewind, rewind;
  change_t rewound, nak_change, host_change;
  logic new_rewind_valid, rewind_room, rewind_valid, rewind_taken, rewinds_busy, rewinder_busy;
  logic rewound_room, rewound_valid, nak_due, host_due, change_taken;
  activity_t nak_activity, host_activity;

  fifo #(.T(rewind_t), .Depth(Waiting), .Slack(2)) u_naks (
    .clk_i, .rst_i,
    .room_o(rewind_room), .push_i(new_rewind_valid), .data_i(new_rewind),
    .valid_o(rewind_valid), .data_o(rewind), .pop_i(rewind_taken), .busy_o(rewinds_busy)
  );

  nak_rewinder u_rewinder (
    .clk_i, .rst_i, .delay_i(rewind_delay_i), .go_back_0_i,
    .valid_i(rewind_valid), .rewind_i(rewind), .taken_o(rewind_taken),
    .room_i(rewound_room), .valid_o(rewound_valid), .change_o(rewound), .busy_o(rewinder_busy)
  );

  timed_queue #(.T(change_t), .Depth(Trains), .Lead(TrainLead)) u_nak_changes (
    .clk_i, .rst_i, .now_i,
    .room_o(rewound_room), .push_i(rewound_valid), .data_i(rewound),
    .due_o(nak_due), .data_o(nak_change), .pop_i(change_taken && !host_due), .activity_o(nak_activity)
  );

  timed_queue #(.T(change_t), .Depth(Waiting), .Lead(TrainLead)) u_host_changes (
    .clk_i, .rst_i, .now_i,
    .room_o(change_room_o), .push_i(change_push_i), .data_i(change_i),
    .due_o(host_due), .data_o(host_change), .pop_i(change_taken && host_due), .activity_o(host_activity)
  );

  // ------------------------------------------------ which train is due

  // Until a taken train has left the tree, the tree would only name it again.
  localparam int unsigned Settling = $clog2(Trains) + 1;

  logic timer_update, timer_set, winner_valid, timers_busy, train_due_q, train_taken, request_room;
  slot_t timer_slot, winner_slot, due_slot_q;
  stamp_t timer_at, winner_at, horizon_q;
  logic [3:0] settling_q;

  timer_tree u_timers (
    .clk_i, .rst_i,
    .update_i(timer_update), .slot_i(timer_slot), .set_i(timer_set), .at_i(timer_at),
    .winner_valid_o(winner_valid), .winner_slot_o(winner_slot), .winner_at_o(winner_at), .busy_o(timers_busy),
    .sweep_i(sweep_i.active), .sweep_slot_i(slot_t'(sweep_i.index))
  );

  always_ff @(posedge clk_i) begin
    train_due_q <= winner_valid && winner_at <= horizon_q && settling_q == 0 && !train_taken;
    due_slot_q <= winner_slot;
    horizon_q <= now_i + stamp_t'(TrainLead) + 2;
    if (train_taken) settling_q <= 4'(Settling);
    else if (settling_q != 0) settling_q <= settling_q - 1'b1;
    if (rst_i) {train_due_q, settling_q} <= '0;
  end

  // ------------------------------------------------ stepping, and the frames that result

  request_t request;
  logic request_valid, stepper_busy, queue_room, budget_room;
  activity_t request_activity;

  train_stepper u_stepper (
    .clk_i, .rst_i, .now_i, .window_delay_i,
    .change_valid_i  (host_due || nak_due),
    .change_i        (host_due ? host_change : nak_change),
    .change_taken_o  (change_taken),
    .feedback_valid_i(addressed_valid && rewind_room),
    .feedback_i      (addressed.feedback),
    .feedback_slot_i (addressed.slot),
    .feedback_taken_o(feedback_taken),
    .start_valid_i, .start_i, .start_taken_o,
    .due_valid_i     (train_due_q && request_room),
    .due_slot_i      (due_slot_q),
    .due_taken_o     (train_taken),
    .timer_update_o  (timer_update),
    .timer_slot_o    (timer_slot),
    .timer_set_o     (timer_set),
    .timer_at_o      (timer_at),
    .request_room_i  (request_room),
    .request_valid_o (request_valid),
    .request_o       (request),
    .rewind_valid_o  (new_rewind_valid),
    .rewind_o        (new_rewind),
    .busy_o          (stepper_busy)
  );

  // Holds the frames of the time between the two leads.
  timed_queue #(.T(request_t), .Depth(32), .Slack(4), .Lead(ArbiterLead)) u_requests (
    .clk_i, .rst_i, .now_i,
    .room_o(queue_room), .push_i(request_valid), .data_i(request),
    .due_o, .data_o(request_o), .pop_i, .activity_o(request_activity)
  );

  beat_budget #(.Beats(48)) u_budget (
    .clk_i, .rst_i,
    .enter_i(request_valid), .enter_bytes_i(request.bytes),
    .leave_i(pop_i), .leave_bytes_i(request_o.bytes), .room_o(budget_room)
  );

  assign request_room = queue_room && budget_room;

  assign activity_o = either(
    either(either(nak_activity, host_activity), either(request_activity, waiting_for(winner_valid, winner_at, TrainLead))),
    busy_if(feedback_valid_q || feedback_busy || addressed_valid || rewinds_busy || rewinder_busy ||
            timers_busy || stepper_busy || settling_q != 0)
  );
endmodule
