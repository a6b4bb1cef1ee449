// Finds the train that an ACK or a NAK is for, and says where its window moves and where it rewinds.
// One a cycle. A move comes three cycles later, and a rewind ten.
module train_feedback import layout_pkg::*, engine_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  sweep_t         sweep_i,
  input  delay_t         window_delay_i,
  input  delay_t         rewind_delay_i,
  input  logic           go_back_0_i,

  // A new train, taken when no feedback is under way. It gets its first window as a move.
  input  logic           start_valid_i,
  input  train_command_t start_i,
  output logic           start_taken_o,

  input  logic           visited_i,
  input  slot_t          visited_slot_i,
  input  place_t         place_i,

  input  logic           valid_i,
  input  feedback_t      feedback_i,

  output logic           move_o,
  output logic           first_o,
  output logic           by_one_o,
  output slot_t          slot_o,
  output psn_t           limit_o,
  output stamp_t         at_o,

  output logic           rewind_valid_o,
  output rewind_t        rewind_o,
  output logic           busy_o
);
  typedef struct packed {
    logic  listens;
    slot_t slot;
  } listener_t;

  typedef struct packed {
    tag_t        tag;
    connection_t connection;
    logic        windowed;
    psn_t        window;
    logic        answered;
    logic        rewind_on_nak;
    position_t   last_position;
    logic [24:0] reciprocal;
  } terms_t;

  logic valid1_q, valid2_q, ours, rewinder_busy;
  feedback_t feedback1_q, feedback2_q;
  listener_t listener;
  slot_t slot2_q;
  terms_t terms;
  place_t place;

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

  table_ram #(.T(terms_t), .Depth(Trains)) u_terms (
    .clk_i,
    .write_i(start_taken_o), .write_index_i(start_i.slot),
    .data_i({start_i.train.tag, start_i.train.connection, start_i.train.windowed, start_i.window,
             start_i.answered, start_i.rewind_on_nak, start_i.train.last_position, start_i.reciprocal}),
    .read_i(valid1_q), .read_index_i(listener.slot), .data_o(terms)
  );

  table_ram #(.T(place_t), .Depth(Trains)) u_places (
    .clk_i,
    .write_i(visited_i || sweep_i.active), .write_index_i(sweep_i.active ? slot_t'(sweep_i.index) : visited_slot_i),
    .data_i(place_i), .read_i(valid1_q), .read_index_i(listener.slot), .data_o(place)
  );

  // The slot may have passed to a train of another connection.
  assign ours = valid2_q && terms.connection == feedback2_q.connection;

  nak_rewinder u_rewinder (
    .clk_i, .rst_i, .delay_i(rewind_delay_i), .go_back_0_i,
    .valid_i(ours && feedback2_q.nak && terms.rewind_on_nak && place.tag == terms.tag),
    .at_i(feedback2_q.at), .psn_i(feedback2_q.next_psn), .slot_i(slot2_q), .place_i(place),
    .last_position_i(terms.last_position), .reciprocal_i(terms.reciprocal),
    .valid_o(rewind_valid_o), .rewind_o, .busy_o(rewinder_busy)
  );

  always_ff @(posedge clk_i) begin
    move_o <= (ours && terms.windowed && terms.answered == feedback2_q.response) || (start_taken_o && start_i.train.windowed);
    if (valid2_q) begin
      by_one_o <= terms.answered;
      {first_o, slot_o, limit_o} <= {1'b0, slot2_q, feedback2_q.next_psn + terms.window};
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
