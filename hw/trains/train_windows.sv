// Keeps each train's window, apart from the stepper so that an ACK for every frame costs the trains no
// turn. Only a train that has stalled is named for a visit.
// One move in two cycles.
module train_windows import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic    clk_i,
  input  logic    rst_i,
  input  sweep_t  sweep_i,

  // A move that is not forward, or not by one where it says so, is ignored unless it is a train's first.
  // It cannot wait; if there is no room for it, lost_o pulses.
  input  logic    move_i,
  input  logic    first_i,
  input  logic    by_one_i,
  input  slot_t   slot_i,
  input  psn_t    limit_i,
  input  stamp_t  at_i,
  output logic    room_o,
  output logic    lost_o,

  input  logic    read_i,
  input  slot_t   read_slot_i,
  output window_t window_o,

  // What became of a visit, four cycles after its read.
  input  logic    visited_i,
  input  slot_t   visited_slot_i,
  input  logic    stalled_i,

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
  window_t written_q;
  psn_t stored_limit, before1_q;
  slot_t written_slot_q, checking_slot, checked_slot_q;
  logic waiting, starts, valid1_q, follows1_q, writes_q, checking, checked_q, stalled, opened_room;
  logic [2:0] busy;

  fifo #(.T(move_t), .Depth(32)) u_moves (
    .clk_i, .rst_i,
    .room_o, .push_i(move_i && room_o), .data_i({first_i, by_one_i, slot_i, limit_i, at_i}),
    .valid_o(waiting), .data_o(move), .pop_i(starts), .busy_o(busy[0])
  );

  assign starts = waiting && !valid1_q;

  table_ram #(.T(psn_t), .Depth(Trains)) u_limits (
    .clk_i,
    .write_i(writes_q), .write_index_i(written_slot_q), .data_i(written_q.limit),
    .read_i(starts), .read_index_i(move.slot), .data_o(stored_limit)
  );

  table_ram #(.T(window_t), .Depth(Trains)) u_windows (
    .clk_i,
    .write_i(writes_q), .write_index_i(written_slot_q), .data_i(written_q),
    .read_i, .read_index_i(read_slot_i), .data_o(window_o)
  );

  always_ff @(posedge clk_i) begin
    if (checking) checked_slot_q <= checking_slot;
    checked_q <= checking;
    if (starts) follows1_q <= writes_q && written_slot_q == move.slot;
    writes_q <= 1'b0;
    if (valid1_q) begin
      automatic psn_t limit = move1_q.first ? move1_q.limit : follows1_q ? written_q.limit : stored_limit;
      writes_q <= move1_q.first || (move1_q.by_one ? before1_q == limit : is_ahead(move1_q.limit, limit));
      written_q <= '{at: move1_q.at, previous: limit, limit: move1_q.limit};
      written_slot_q <= move1_q.slot;
    end
    if (starts) {move1_q, before1_q} <= {move, move.limit - 1'b1};
    valid1_q <= !rst_i && starts;
  end

  // A visit that just missed the new window has reported its stall by the end of this wait.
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
  assign busy_o = busy != '0 || waiting || valid1_q || writes_q || checked_q;
endmodule
