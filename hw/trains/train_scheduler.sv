// Runs up to Trains trains, each on its own fixed-point schedule, and offers their frames in the order
// in which they are due. ACKs advance windows, NAKs rewind trains and pauses stop them, all without the
// host.
module train_scheduler import layout_pkg::*, engine_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  stamp_t         now_i,
  input  logic           odd_i,  // high in every other cycle
  input  sweep_t         sweep_i,  // clears the tables after reset
  input  delay_t         window_delay_i,  // from an ACK to its window update
  input  delay_t         rewind_delay_i,  // from a NAK to the retransmission
  input  logic           go_back_0_i,  // rewind to the start of the NAKed message
  input  paused_t        paused_i[8],  // the PFC state of each priority

  input  logic           start_valid_i,
  input  train_command_t start_i,
  input  pace_t          start_pace_i,
  output logic           start_taken_o,

  // The host's timed changes to running trains: rewind, stop, or a new pace.
  output logic           change_room_o,
  input  logic           change_push_i,
  input  change_t        change_i,

  // Received ACKs, NAKs and responses. There is no back-pressure: lost_o pulses on an overflow.
  input  logic           feedback_valid_i,
  input  feedback_t      feedback_i,
  output logic           lost_o,

  output logic           due_o,
  output tx_request_t    tx_request_o,
  input  logic           pop_i,

  output activity_t      activity_o
);
  // The result of a visit, in which train_stepper advances one train.
  timer_t timer;
  cursor_t cursor;
  priority_t visited_priority;
  logic visited, timer_set, stalled, parks;
  logic [3:0] busy;

  // ------------------------------------------------ windows and rewinds

  // A new train is registered with train_feedback first. It goes to train_stepper this many cycles
  // later, once its first window has been written.
  localparam int unsigned WindowCycles = 4;

  logic [WindowCycles-1:0] registering_q;  // fills with ones during that wait
  // A move is a window update. train_windows describes its fields.
  logic registers_train, move, first_move, by_one, move_room, lost_move, window_read, opened_valid,
      opened_taken;
  logic rewind_valid, rewind_room;
  slot_t move_slot, window_slot, opened_slot;
  psn_t move_limit;
  stamp_t move_at;
  window_t window;
  rewind_t new_rewind, rewind;

  always_ff @(posedge clk_i) begin
    registering_q <= rst_i || start_taken_o ?
        '0 : {registering_q[WindowCycles-2:0], registering_q[0] || registers_train};
  end

  train_feedback u_feedback (
    .clk_i, .rst_i, .sweep_i, .window_delay_i, .rewind_delay_i, .go_back_0_i,
    .start_valid_i(start_valid_i && !registering_q[0] && move_room), .start_i,
    .start_taken_o(registers_train),
    .visited_i(visited), .visited_slot_i(timer.slot), .cursor_i(cursor),
    .valid_i(feedback_valid_i), .feedback_i,
    .move_o(move), .first_o(first_move), .by_one_o(by_one), .slot_o(move_slot), .limit_o(move_limit), .at_o(move_at),
    .rewind_valid_o(rewind_valid), .rewind_o(new_rewind), .busy_o(busy[0])
  );

  train_windows u_windows (
    .clk_i, .rst_i, .sweep_i,
    .move_i(move), .first_i(first_move), .by_one_i(by_one), .slot_i(move_slot), .limit_i(move_limit), .at_i(move_at),
    .room_o(move_room), .lost_o(lost_move),
    .read_i(window_read), .read_slot_i(window_slot), .window_o(window),
    .visited_i(visited), .visited_slot_i(timer.slot), .stalled_i(stalled),
    .opened_valid_o(opened_valid), .opened_o(opened_slot), .opened_taken_i(opened_taken),
    .busy_o(busy[1])
  );

  assign lost_o = lost_move || (rewind_valid && !rewind_room);

  // ------------------------------------------------ changes, from the host and from NAKs

  // A view of change_t with its time in a top-level member `at`, as timed_queue requires.
  typedef struct packed {
    logic [$bits(change_t)-$bits(rewind_t)+$bits(change_e)-1:0] above;  // the fields before `at`
    stamp_t                                                     at;
    logic [$bits(rewind_t)-$bits(change_e)-$bits(stamp_t)-1:0]  below;  // the fields after it
  } timed_change_t;

  change_t host_change, change;
  logic nak_due, host_due, change_taken;
  activity_t nak_activity, host_activity;

  timed_queue #(.T(rewind_t), .Depth(Trains), .Lead(TrainLead)) u_nak_changes (
    .clk_i, .rst_i, .now_i,
    .room_o(rewind_room), .push_i(rewind_valid && rewind_room), .data_i(new_rewind),
    .hold_i(1'b0), .due_o(nak_due), .data_o(rewind), .pop_i(change_taken && nak_due), .activity_o(nak_activity)
  );

  timed_queue #(.T(timed_change_t), .Depth(TimedQueueDepth), .Lead(TrainLead)) u_host_changes (
    .clk_i, .rst_i, .now_i,
    .room_o(change_room_o), .push_i(change_push_i), .data_i(change_i),
    .hold_i(1'b0), .due_o(host_due), .data_o(host_change), .pop_i(change_taken && !nak_due), .activity_o(host_activity)
  );

  assign change = '{pace: host_change.pace, latest: host_change.latest, to: nak_due ? rewind : host_change.to};

  // ------------------------------------------------ which train is next

  logic train_due, due_short_gap, due_taken, resumed_valid, resumed_taken;
  slot_t due_slot, resumed_slot;
  priority_t resumed_priority;
  logic [7:0] paused_priorities;
  activity_t timer_activity;

  train_timers u_timers (
    .clk_i, .rst_i, .now_i, .odd_i, .sweep_i, .set_i(timer_set), .timer_i(timer),
    .due_o(train_due), .slot_o(due_slot), .short_gap_o(due_short_gap), .take_i(due_taken), .activity_o(timer_activity)
  );

  for (genvar i = 0; i < 8; i++) begin : gen_paused
    assign paused_priorities[i] = paused_i[i].begun && paused_i[i].lasting;
  end

  parked_trains u_parked (
    .clk_i, .rst_i, .park_i(parks), .slot_i(timer.slot), .priority_i(visited_priority),
    .paused_i(paused_priorities),
    .valid_o(resumed_valid), .slot_o(resumed_slot), .priority_o(resumed_priority),
    .taken_i(resumed_taken), .busy_o(busy[2])
  );

  // ------------------------------------------------ stepping, and the frames that result

  tx_request_t request;
  logic request_valid, queue_room, budget_room;
  activity_t request_activity;

  train_stepper u_stepper (
    .clk_i, .rst_i, .now_i, .odd_i, .sweep_i,
    .change_valid_i(host_due || nak_due), .change_i(change), .change_taken_o(change_taken),
    .opened_valid_i(opened_valid), .opened_i(opened_slot), .opened_taken_o(opened_taken),
    .resumed_valid_i(resumed_valid), .resumed_i(resumed_slot),
    .resumed_priority_i(resumed_priority),
    .resumed_taken_o(resumed_taken),
    .start_valid_i(registering_q[WindowCycles-1]), .start_i, .start_pace_i, .start_taken_o,
    .due_i(train_due), .due_slot_i(due_slot), .due_short_gap_i(due_short_gap), .due_taken_o(due_taken),
    .window_read_o(window_read), .window_slot_o(window_slot), .window_i(window), .paused_i,
    .request_room_i(budget_room), .request_valid_o(request_valid), .tx_request_o(request),
    .visited_o(visited), .timer_o(timer), .timer_set_o(timer_set), .cursor_o(cursor), .stalled_o(stalled),
    .parks_o(parks), .priority_o(visited_priority), .busy_o(busy[3])
  );

  // A frame enters this queue TrainLead cycles before it is due, and leaves ArbiterLead cycles before.
  timed_queue #(.T(tx_request_t), .Depth(32), .Lead(ArbiterLead)) u_requests (
    .clk_i, .rst_i, .now_i,
    .room_o(queue_room), .push_i(request_valid), .data_i(request),
    .hold_i(1'b0), .due_o, .data_o(tx_request_o), .pop_i, .activity_o(request_activity)
  );

  beat_budget #(.Beats(24)) u_budget (
    .clk_i, .rst_i,
    .enter_i(request_valid), .enter_bytes_i(request.bytes),
    .leave_i(pop_i), .leave_bytes_i(tx_request_o.bytes), .extra_beats_i('0), .room_o(budget_room)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_i) assert (!request_valid || queue_room) else $error("the budget let in too many frames");
  end

  assign activity_o = merge_activity(merge_activity(merge_activity(nak_activity, host_activity), merge_activity(request_activity, timer_activity)),
                             busy_if(busy != '0));
endmodule
