// Finds the train that an ACK, NAK or response is for, and computes its window update (a move) and
// its rewind. It takes one packet a cycle. The latency is three cycles to a move, and ten to a
// rewind.
module train_feedback import layout_pkg::*, engine_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  sweep_t         sweep_i,  // clears the tables after reset
  input  delay_t         window_delay_i,  // from an ACK to its window update
  input  delay_t         rewind_delay_i,  // from a NAK to the retransmission
  input  logic           go_back_0_i,  // rewind to the start of the NAKed message

  // A new train, which is taken when no feedback is in progress. A move sets its first window.
  input  logic           start_valid_i,
  input  train_command_t start_i,
  output logic           start_taken_o,

  // A train's new position, each time that train_stepper has processed (visited) it.
  input  logic           visited_i,
  input  slot_t          visited_slot_i,
  input  cursor_t        cursor_i,

  input  logic           valid_i,
  input  feedback_t      feedback_i,

  // From time at_o, the train in slot_o may send the PSNs before limit_o.
  output logic           move_o,
  output logic           first_o,  // this is a new train's initial window
  output logic           by_one_o,  // the move counts only if it advances the window by one PSN
  output slot_t          slot_o,
  output psn_t           limit_o,
  output stamp_t         at_o,

  output logic           rewind_valid_o,
  output rewind_t        rewind_o,
  output logic           busy_o
);
  typedef struct packed {
    logic  listens;  // this connection has a train that uses feedback
    slot_t slot;  // of that train
  } listener_t;

  typedef struct packed {
    tag_t        tag;
    connection_t connection;
    logic        windowed;
    psn_t        window;  // its size, in PSNs
    logic        needs_response;  // responses advance the window, instead of ACKs and NAKs
    logic        rewind_on_nak;
    position_t   last_position;
    logic [24:0] reciprocal;  // 2^24 / the packets of a message, rounded down
  } train_info_t;

  logic valid1_q, valid2_q, train_matches, rewinder_busy;
  feedback_t feedback1_q, feedback2_q;
  listener_t listener;
  slot_t slot2_q;
  train_info_t train_info;
  cursor_t cursor;

  assign start_taken_o = start_valid_i && !valid2_q;

  table_ram #(.T(listener_t), .Depth(Connections)) u_listeners (
    .clk_i,
    .write_i      (sweep_i.active || (start_taken_o && (start_i.train.windowed || start_i.rewind_on_nak))),
    .write_index_i(sweep_i.active ? sweep_i.index : start_i.train.connection),
    .data_i       ({!sweep_i.active, start_i.slot}),
    .read_i       (valid_i),
    .read_index_i (feedback_i.connection),
    .data_o       (listener)
  );

  table_ram #(.T(train_info_t), .Depth(Trains)) u_train_info (
    .clk_i,
    .write_i(start_taken_o), .write_index_i(start_i.slot),
    .data_i({start_i.train.tag, start_i.train.connection, start_i.train.windowed, start_i.window,
             start_i.needs_response, start_i.rewind_on_nak, start_i.train.last_position, start_i.reciprocal}),
    .read_i(valid1_q), .read_index_i(listener.slot), .data_o(train_info)
  );

  table_ram #(.T(cursor_t), .Depth(Trains)) u_cursors (
    .clk_i,
    .write_i(visited_i || sweep_i.active), .write_index_i(sweep_i.active ? slot_t'(sweep_i.index) : visited_slot_i),
    .data_i(cursor_i), .read_i(valid1_q), .read_index_i(listener.slot), .data_o(cursor)
  );

  // The slot may have been reused by a train of another connection.
  assign train_matches = valid2_q && train_info.connection == feedback2_q.connection;

  nak_rewinder u_rewinder (
    .clk_i, .rst_i, .delay_i(rewind_delay_i), .go_back_0_i,
    .valid_i(train_matches && feedback2_q.nak && train_info.rewind_on_nak &&
             cursor.tag == train_info.tag),
    .at_i(feedback2_q.at), .psn_i(feedback2_q.next_psn), .slot_i(slot2_q), .cursor_i(cursor),
    .last_position_i(train_info.last_position), .reciprocal_i(train_info.reciprocal),
    .valid_o(rewind_valid_o), .rewind_o, .busy_o(rewinder_busy)
  );

  always_ff @(posedge clk_i) begin
    move_o <= (train_matches && train_info.windowed &&
               train_info.needs_response == feedback2_q.response) ||
              (start_taken_o && start_i.train.windowed);
    if (valid2_q) begin
      by_one_o <= train_info.needs_response;
      {first_o, slot_o, limit_o} <= {1'b0, slot2_q, feedback2_q.next_psn + train_info.window};
      at_o <= feedback2_q.at + stamp_t'(window_delay_i);
    end else if (start_valid_i) begin
      {first_o, slot_o, limit_o, at_o} <= {1'b1, start_i.slot, start_i.first_psn + start_i.window, stamp_t'(0)};
    end
    if (valid1_q) {feedback2_q, slot2_q} <= {feedback1_q, listener.slot};
    if (valid_i) feedback1_q <= feedback_i;
    {valid2_q, valid1_q} <= rst_i ? '0 : {valid1_q && listener.listens, valid_i};
  end

  assign busy_o = valid1_q || valid2_q || move_o || rewinder_busy;
endmodule
