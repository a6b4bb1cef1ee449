// Generates the responses to READ requests, in order and as fast as the wire allows. Their payload is
// the test pattern. The ACKs and NAKs of the same connections pass through the same queue, so that they
// cannot overtake a response. The queue has AnswerQueueDepth entries. While PFC pauses the priority of
// the oldest entry, all the others wait too.
//
// At most one frame every two cycles; four cycles of latency.
module read_server import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  stamp_t      now_i,
  input  logic [7:0]  paused_priorities_i,

  // There is no back-pressure: lost_o pulses if the queue is full.
  input  logic        valid_i,
  input  read_job_t   read_job_i,
  output logic        lost_o,

  // The next frame to send, which is offered to tx_arbiter until pop_i takes it.
  output logic        due_o,
  output tx_request_t tx_request_o,
  input  logic        pop_i,
  output activity_t   activity_o
);
  // `head` is the oldest entry in the queue. Once the first response of a longer READ has been
  // taken, continuing_q is set, and rest_q is the remainder of that READ, with its PSN and length
  // advanced.
  read_job_t head, rest_q;
  logic room, head_due, continuing_q, rest_due_q, is_last_frame_q;
  bytes_t mtu_bytes_q;
  activity_t queue_activity;

  timed_queue #(.T(read_job_t), .Depth(AnswerQueueDepth), .Lead(ArbiterLead), .Ultra(1'b1)) u_queue (
    .clk_i, .rst_i, .now_i,
    .room_o(room), .push_i(valid_i && room), .data_i(read_job_i),
    .hold_i(continuing_q || paused_priorities_i[head.pause_priority]), .due_o(head_due), .data_o(head),
    .pop_i(pop_i && !continuing_q), .activity_o(queue_activity)
  );

  assign lost_o = valid_i && !room;
  assign due_o = head_due || rest_due_q;

  always_ff @(posedge clk_i) begin
    rest_due_q <= continuing_q && !pop_i && !paused_priorities_i[rest_q.pause_priority];
    if (pop_i) begin
      automatic read_job_t current = continuing_q ? rest_q : head;
      rest_q <= current;
      rest_q.psn <= current.psn + 1'b1;
      rest_q.length <= current.length - 32'(mtu_bytes_q);
      continuing_q <= !is_last_frame_q;
    end
    if (continuing_q) is_last_frame_q <= rest_q.length <= 32'(mtu_bytes_q);
    else {is_last_frame_q, mtu_bytes_q} <=
        {!head.read || head.length <= 32'd256 << head.mtu, bytes_t'(256) << head.mtu};
    if (rst_i) {continuing_q, rest_due_q} <= '0;
  end

  always_comb begin
    tx_request_o = '0;
    if (due_o) begin
      tx_request_o.unscheduled = continuing_q;
      {tx_request_o.at, tx_request_o.connection, tx_request_o.psn} =
          continuing_q ? {rest_q.at, rest_q.connection, rest_q.psn} : {head.at, head.connection, head.psn};
      // The AETH is the syndrome and the MSN. header_builder leaves it out of a middle response.
      tx_request_o.extension.aeth_or_imm = continuing_q ? {SyndromeAck, rest_q.msn} : {head.nak ? SyndromeSequenceNak : SyndromeAck, head.msn};
      tx_request_o.bytes = !is_last_frame_q ?
          mtu_bytes_q : bytes_t'(continuing_q ? rest_q.length : head.length);
      tx_request_o.opcode = continuing_q ? (is_last_frame_q ? OpcodeReadLast : OpcodeReadMiddle) :
                         !head.read ? OpcodeAcknowledge : is_last_frame_q ? OpcodeReadOnly : OpcodeReadFirst;
    end
  end

  assign activity_o = merge_activity(queue_activity, busy_if(continuing_q && !paused_priorities_i[rest_q.pause_priority]));
endmodule
