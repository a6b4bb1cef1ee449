// Keeps each train's send window. train_stepper processes (visits) only one train every two cycles,
// so the windows are kept apart from it, or an ACK for every frame would use up its visits. A
// window update (a move) causes a visit only if the train was stalled by a full window.
//
// Processes at most one move every two cycles.
module train_windows import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic    clk_i,
  input  logic    rst_i,
  input  sweep_t  sweep_i,  // clears the tables after reset

  // From time at_i, the train in slot_i may send the PSNs before limit_i. A move is ignored unless
  // it is a train's first, or advances the window (by exactly one if by_one_i). There is no
  // back-pressure: lost_o pulses if there is no room.
  input  logic    move_i,
  input  logic    first_i,
  input  logic    by_one_i,
  input  slot_t   slot_i,
  input  psn_t    limit_i,
  input  stamp_t  at_i,
  output logic    room_o,
  output logic    lost_o,

  // train_stepper's read of a window, answered in the next cycle.
  input  logic    read_i,
  input  slot_t   read_slot_i,
  output window_t window_o,

  // The result of a visit, four cycles after its read.
  input  logic    visited_i,
  input  slot_t   visited_slot_i,
  input  logic    stalled_i,

  // A stalled train whose window has advanced, and which needs a visit.
  output logic    opened_valid_o,
  output slot_t   opened_o,
  input  logic    opened_taken_i,

  output logic    busy_o
);
  typedef struct packed {
    logic   first;
    logic   by_one;
    slot_t  slot;
    psn_t   limit;
    stamp_t at;
  } move_t;

  move_t move, move1_q;
  window_t written_q;  // goes to the tables if writes_q is set
  psn_t stored_limit, limit_minus_one1_q;
  slot_t written_slot_q;
  logic move_waiting, pops_move, valid1_q, writes_q;
  logic bypass1_q;  // stored_limit is stale, because written_q was for the same train
  // After a window is written, these look up whether its train is stalled.
  slot_t checking_slot, checked_slot_q;
  logic checking, checked_q, stalled, opened_room;
  logic [2:0] busy;

  fifo #(.T(move_t), .Depth(32)) u_moves (
    .clk_i, .rst_i,
    .room_o, .push_i(move_i && room_o), .data_i({first_i, by_one_i, slot_i, limit_i, at_i}),
    .valid_o(move_waiting), .data_o(move), .pop_i(pops_move), .busy_o(busy[0])
  );

  assign pops_move = move_waiting && !valid1_q;

  table_ram #(.T(psn_t), .Depth(Trains)) u_limits (
    .clk_i,
    .write_i(writes_q), .write_index_i(written_slot_q), .data_i(written_q.limit),
    .read_i(pops_move), .read_index_i(move.slot), .data_o(stored_limit)
  );

  table_ram #(.T(window_t), .Depth(Trains)) u_windows (
    .clk_i,
    .write_i(writes_q), .write_index_i(written_slot_q), .data_i(written_q),
    .read_i, .read_index_i(read_slot_i), .data_o(window_o)
  );

  always_ff @(posedge clk_i) begin
    if (checking) checked_slot_q <= checking_slot;
    checked_q <= checking;
    if (pops_move) bypass1_q <= writes_q && written_slot_q == move.slot;
    writes_q <= 1'b0;
    if (valid1_q) begin
      // The train's limit before this move. A first move has none, and uses its own.
      automatic psn_t limit = move1_q.first ? move1_q.limit : bypass1_q ? written_q.limit : stored_limit;
      writes_q <= move1_q.first ||
                  (move1_q.by_one ? limit_minus_one1_q == limit : is_ahead(move1_q.limit, limit));
      written_q <= '{at: move1_q.at, previous: limit, limit: move1_q.limit};
      written_slot_q <= move1_q.slot;
    end
    if (pops_move) {move1_q, limit_minus_one1_q} <= {move, move.limit - 1'b1};
    valid1_q <= !rst_i && pops_move;
  end

  // A visit in progress may have read the old window, and be about to stall. Wait for its result
  // before looking up whether the train is stalled.
  delay_line #(.T(slot_t), .Cycles(5)) u_wait (
    .clk_i, .rst_i, .valid_i(writes_q), .data_i(written_slot_q), .valid_o(checking), .data_o(checking_slot), .busy_o(busy[1])
  );

  table_ram #(.T(logic), .Depth(Trains)) u_stalled (
    .clk_i,
    .write_i(visited_i || sweep_i.active), .write_index_i(sweep_i.active ? slot_t'(sweep_i.index) : visited_slot_i),
    .data_i(stalled_i && !sweep_i.active), .read_i(checking), .read_index_i(checking_slot), .data_o(stalled)
  );

  fifo #(.T(slot_t), .Depth(Trains)) u_opened (
    .clk_i, .rst_i,
    .room_o(opened_room), .push_i(checked_q && stalled && opened_room), .data_i(checked_slot_q),
    .valid_o(opened_valid_o), .data_o(opened_o), .pop_i(opened_taken_i), .busy_o(busy[2])
  );

  assign lost_o = (move_i && !room_o) || (checked_q && stalled && !opened_room);
  assign busy_o = busy != '0 || move_waiting || valid1_q || writes_q || checked_q;
endmodule
