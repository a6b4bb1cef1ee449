// Stores the frames that are to be forwarded, and lets each out intake_i.delay after its stamp, with
// new MACs for a hairpin. A frame that a rule delays or duplicates is kept in a cell, from which it is
// let out later. One that a rule withholds takes no time from those behind it.
// One word a cycle, and one frame in two. It holds 64 KiB; a frame that does not fit is lost.
module forward_intake import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,
  input  stamp_t   now_i,
  input  sweep_t   sweep_i,
  input  mac_t     mac_i,
  input  intake_t  intake_i,

  input  logic     parsed_valid_i,
  input  word_t    parsed_data_i,
  input  logic     parsed_last_i,
  input  logic     wanted_i,
  output logic     accepts_o,

  // The same frames, RuleCycles later, once the rules have seen them. The parcel comes a cycle later.
  input  logic     ruled_valid_i,
  input  arrival_t ruled_i,
  output parcel_t  parcel_o,

  input  logic     again_valid_i,
  input  parcel_t  again_i,

  // Three more words may come after room_i falls.
  input  logic     room_i,
  output logic     valid_o,
  output passing_t passing_o,

  output logic     lost_o,
  output activity_t activity_o
);
  localparam int unsigned CellWords = 128;
  localparam int unsigned RuleCycles = 7;
  // More than the frames between the parser and the queue of parcels.
  localparam int unsigned Reserve = 16;

  typedef logic [$clog2(HeldForwards)-1:0] cell_t;

  // ------------------------------------------------ storing

  logic byte_room, parcel_room, again_room, cell_room, overflowed_q, comes, ruled, passes, parcel_valid_q;
  logic word_valid, takes_word, cell_valid, cell_missed_q, wants_cell, takes_cell, frees_cell;
  word_t coming, word;
  logic [$clog2(CellWords)-1:0] coming_index_q;
  cell_t free_cell;
  parcel_t parcel, again, current_q;
  logic parcel_due, again_due, starts, from_cell_q;
  logic [2:0] busy;
  activity_t parcel_activity, again_activity;

  assign accepts_o = wanted_i && byte_room && parcel_room && !overflowed_q;

  // Every word goes into the FIFO and the next free cell, and the last comes with the rules' verdict.
  delay_line #(.T(word_t), .Cycles(RuleCycles)) u_waiting (
    .clk_i, .rst_i, .valid_i(parsed_valid_i && intake_i.enabled && byte_room), .data_i(parsed_data_i),
    .valid_o(comes), .data_o(coming), .busy_o(busy[2])
  );

  assign ruled = ruled_valid_i && !ruled_i.record.copy;
  assign passes = ruled && ruled_i.record.forwarded && !is_withheld(ruled_i.record.dropped, ruled_i.record.effect);
  assign wants_cell = ruled && ruled_i.record.forwarded && ruled_i.record.effect inside {EffectDelay, EffectDuplicate};
  assign takes_cell = wants_cell && cell_valid && !cell_missed_q && ruled_i.record.length < 16'(64 * CellWords);

  frame_fifo #(.T(word_t), .Depth(1024), .Slack(RuleCycles + 1)) u_words (
    .clk_i, .rst_i, .room_o(byte_room), .push_i(comes), .data_i(coming), .commit_i(passes), .cancel_i(ruled && !passes),
    .valid_o(word_valid), .data_o(word), .pop_i(takes_word), .busy_o(busy[0])
  );

  fifo #(.T(cell_t), .Depth(2 * HeldForwards)) u_free_cells (
    .clk_i, .rst_i, .room_o(cell_room),
    .push_i(sweep_i.active ? sweep_i.index < connection_t'(HeldForwards) : frees_cell),
    .data_i(sweep_i.active ? cell_t'(sweep_i.index) : current_q.cell_index),
    .valid_o(cell_valid), .data_o(free_cell), .pop_i(takes_cell), .busy_o(busy[1])
  );

  always_ff @(posedge clk_i) begin
    if (parsed_valid_i) overflowed_q <= !parsed_last_i && (overflowed_q || !byte_room || !intake_i.enabled);
    if (comes) {coming_index_q, cell_missed_q} <= {coming_index_q + 1'b1, cell_missed_q || !cell_valid};
    if (ruled) {coming_index_q, cell_missed_q} <= '0;
    lost_o <= (parsed_valid_i && parsed_last_i && wanted_i && !accepts_o) || (wants_cell && !takes_cell);
    parcel_valid_q <= passes;
    if (ruled_valid_i && ruled_i.record.forwarded) begin
      parcel_o <= '{
        saved: takes_cell, cell_index: free_cell,
        mark: ruled_i.record.marked, corrupt: ruled_i.record.corrupted, passage: ruled_i.passage,
        length: bytes_t'(ruled_i.record.length), at: ruled_i.record.at + stamp_t'(intake_i.delay)
      };
    end
    if (rst_i) begin
      {overflowed_q, parcel_valid_q, coming_index_q, cell_missed_q} <= '0;
    end else begin
      assert (!again_valid_i || again_room) else $error("more frames came back than there are cells");
      assert (!frees_cell || cell_room) else $error("a cell was freed twice");
      assert (!takes_word || word_valid) else $error("a parcel's bytes are missing");
    end
  end

  timed_queue #(.T(parcel_t), .Depth(512), .Slack(Reserve)) u_parcels (
    .clk_i, .rst_i, .now_i, .room_o(parcel_room), .push_i(parcel_valid_q), .data_i(parcel_o),
    .hold_i(1'b0), .due_o(parcel_due), .data_o(parcel), .pop_i(starts && parcel_due), .activity_o(parcel_activity)
  );

  timed_queue #(.T(parcel_t), .Depth(2 * HeldForwards)) u_again (
    .clk_i, .rst_i, .now_i, .room_o(again_room), .push_i(again_valid_i), .data_i(again_i),
    .hold_i(1'b0), .due_o(again_due), .data_o(again), .pop_i(starts && !parcel_due), .activity_o(again_activity)
  );

  // ------------------------------------------------ letting out

  logic active_q, last_q, step, valid1_q, from_cell1_q;
  logic [7:0] left_q, index_q;
  word_t from_cell;
  passing_t passing1_q;
  logic to_first_host1_q;

  assign step = active_q && room_i;
  assign starts = (parcel_due || again_due) && (!active_q || (step && last_q));
  assign takes_word = step && !from_cell_q;
  assign frees_cell = step && last_q && from_cell_q;

  table_ram #(.T(word_t), .Depth(HeldForwards * CellWords), .Ultra(1'b1)) u_cells (
    .clk_i, .write_i(comes && cell_valid), .write_index_i({free_cell, coming_index_q}), .data_i(coming),
    .read_i(step && from_cell_q), .read_index_i({current_q.cell_index, index_q[6:0]}), .data_o(from_cell)
  );

  always_ff @(posedge clk_i) begin
    if (valid1_q) begin
      passing_o <= passing1_q;
      if (from_cell1_q) passing_o.data <= from_cell;
      if (passing1_q.first && intake_i.hairpin) begin
        passing_o.data[95:0] <= 96'(swap_bytes({to_first_host1_q ? intake_i.first_host : intake_i.second_host, mac_i, 32'd0}));
      end
    end
    {valid_o, valid1_q} <= {valid1_q, step};
    if (step) begin
      passing1_q <= '{
        first: index_q == 0, mark: current_q.mark, corrupt: current_q.corrupt, has_vlan: current_q.passage.has_vlan,
        ipv6: current_q.passage.ipv6, ecn_capable: current_q.passage.ecn_capable,
        pause_priority: current_q.passage.pause_priority, length: current_q.length, data: word
      };
      {from_cell1_q, to_first_host1_q} <= {from_cell_q, current_q.passage.to_first_host};
      {last_q, left_q, index_q} <= {left_q == 1, left_q - 1'b1, index_q + 1'b1};
      if (last_q) active_q <= 1'b0;
    end
    if (starts) begin
      automatic parcel_t next = parcel_due ? parcel : again;
      current_q <= next;
      {active_q, from_cell_q, last_q} <= {1'b1, !parcel_due, next.length <= 64};
      {left_q, index_q} <= {later_beats(next.length), 8'd0};
    end
    if (rst_i) {active_q, valid1_q, valid_o} <= '0;
  end

  assign activity_o = either(either(parcel_activity, again_activity),
                             busy_if(busy != '0 || parcel_valid_q || active_q || valid1_q || valid_o));
endmodule
