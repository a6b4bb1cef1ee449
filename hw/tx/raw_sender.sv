// Offers raw frames in the order given, each once or repeated on a fixed-point schedule.
// One frame in two cycles; three cycles of latency.
module raw_sender import layout_pkg::*, engine_pkg::*; (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,

  // The frame's words must be in the store.
  output logic      room_o,
  input  logic      push_i,
  input  start_t    start_i,
  input  gap_t      gap_i,
  input  index_t    repeats_i,
  input  address_t  address_i,
  input  bytes_t    length_i,

  output logic      due_o,
  output request_t  request_o,
  input  logic      pop_i,
  output activity_t activity_o
);
  typedef struct packed {
    stamp_t                   at;
    logic [StartFraction-1:0] fraction;
    gap_t                     gap;
    index_t                   repeats;
    address_t                 address;
    bytes_t                   length;
  } raw_t;

  raw_t head;
  logic head_due, repeating_q, repeat_due_q, last_q;
  fine_t next_q;
  gap_t gap_q;
  index_t repeats_q;
  address_t address_q;
  bytes_t length_q;
  stamp_t horizon_q;
  activity_t queue_activity;

  timed_queue #(.T(raw_t), .Depth(Waiting), .Lead(ArbiterLead)) u_queue (
    .clk_i, .rst_i, .now_i,
    .room_o, .push_i, .data_i({start_i, gap_i, repeats_i, address_i, length_i}),
    .hold_i(repeating_q), .due_o(head_due), .data_o(head), .pop_i(pop_i && !repeating_q), .activity_o(queue_activity)
  );

  assign due_o = head_due || repeat_due_q;

  always_ff @(posedge clk_i) begin
    repeat_due_q <= repeating_q && !pop_i && next_q.cycle <= horizon_q;
    if (pop_i) repeating_q <= !last_q;
    last_q <= repeating_q ? repeats_q == 1 : head.repeats == 0;
    if (pop_i && repeating_q) begin
      next_q <= next_q + $bits(fine_t)'(gap_q);
      repeats_q <= repeats_q - 1'b1;
    end else if (pop_i) begin
      next_q <= fine_of({head.at, head.fraction}) + $bits(fine_t)'(head.gap);
      {gap_q, repeats_q, address_q, length_q} <= {head.gap, head.repeats, head.address, head.length};
    end
    horizon_q <= later(now_i, ArbiterLead + 2);
    if (rst_i) {repeating_q, repeat_due_q} <= '0;
  end

  always_comb begin
    request_o = '0;
    if (due_o) begin
      request_o = repeating_q ? stored_frame(next_q.cycle, address_q, length_q) : stored_frame(head.at, head.address, head.length);
      request_o.releases = last_q;
    end
  end

  assign activity_o = either(queue_activity, waiting_for(repeating_q, next_q.cycle, ArbiterLead));
endmodule
