// Offers raw frames, whose every byte the host supplies, to the arbiter in the order given. Each is
// sent once, or repeated on a fixed-point schedule.
// At most one frame every two cycles; three cycles of latency.
module raw_sender import layout_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  stamp_t      now_i,

  // The frame must already be in the store (frame_builder's RAM), at address_i.
  output logic        room_o,
  input  logic        push_i,
  input  start_t      start_i,
  input  gap_t        gap_i,
  input  index_t      repeats_i,  // the number of copies after the first
  input  address_t    address_i,
  input  bytes_t      length_i,

  output logic        due_o,
  output tx_request_t tx_request_o,
  input  logic        pop_i,
  output activity_t   activity_o
);
  typedef struct packed {
    stamp_t                   at;
    logic [StartFraction-1:0] fraction;
    gap_t                     gap;
    index_t                   repeats;
    address_t                 address;
    bytes_t                   length;
  } raw_t;

  // A frame's first copy is offered from the head of the queue. If it has repeats, repeating_q is
  // then set, and the others are offered from the registers below.
  raw_t head;
  logic head_due, repeating_q, repeat_due_q, is_last_copy_q;
  fine_t next_at_q;
  gap_t gap_q;
  index_t repeats_left_q;
  address_t address_q;
  bytes_t length_q;
  stamp_t horizon_q;  // a repeat is due if its time is no later than this
  activity_t queue_activity;

  timed_queue #(.T(raw_t), .Depth(TimedQueueDepth), .Lead(ArbiterLead)) u_queue (
    .clk_i, .rst_i, .now_i,
    .room_o, .push_i, .data_i({start_i, gap_i, repeats_i, address_i, length_i}),
    .hold_i(repeating_q), .due_o(head_due), .data_o(head), .pop_i(pop_i && !repeating_q), .activity_o(queue_activity)
  );

  assign due_o = head_due || repeat_due_q;

  always_ff @(posedge clk_i) begin
    repeat_due_q <= repeating_q && !pop_i && next_at_q.cycle <= horizon_q;
    if (pop_i) repeating_q <= !is_last_copy_q;
    is_last_copy_q <= repeating_q ? repeats_left_q == 1 : head.repeats == 0;
    if (pop_i && repeating_q) begin
      next_at_q <= next_at_q + $bits(fine_t)'(gap_q);
      repeats_left_q <= repeats_left_q - 1'b1;
    end else if (pop_i) begin
      next_at_q <= fine_of({head.at, head.fraction}) + $bits(fine_t)'(head.gap);
      {gap_q, repeats_left_q, address_q, length_q} <=
          {head.gap, head.repeats, head.address, head.length};
    end
    // horizon_q and repeat_due_q each add a cycle, so the horizon looks two cycles further ahead.
    horizon_q <= later(now_i, ArbiterLead + 2);
    if (rst_i) {repeating_q, repeat_due_q} <= '0;
  end

  always_comb begin
    tx_request_o = '0;
    if (due_o) begin
      tx_request_o = repeating_q ? stored_frame(next_at_q.cycle, address_q, length_q) :
          stored_frame(head.at, head.address, head.length);
      tx_request_o.frees_raw_words = is_last_copy_q;
    end
  end

  assign activity_o =
      merge_activity(queue_activity, waiting_for(repeating_q, next_at_q.cycle, ArbiterLead));
endmodule
