// Answers READ requests with the pattern, in order and as fast as the wire allows, with the ACKs and
// NAKs of their connections in between. It holds up to Answers of them; a paused one holds up the rest.
// One frame in two cycles; four cycles of latency.
module read_server import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  stamp_t     now_i,
  input  logic [7:0] holds_i,

  // It cannot wait; if there is no room for it, lost_o pulses.
  input  logic       valid_i,
  input  response_t  response_i,
  output logic       lost_o,

  output logic       due_o,
  output request_t   request_o,
  input  logic       pop_i,
  output activity_t  activity_o
);
  // The response that is under way, with its PSN and length advanced.
  response_t head, rest_q;
  logic room, head_due, continuing_q, rest_due_q, last_q;
  bytes_t mtu_q;
  activity_t queue_activity;

  timed_queue #(.T(response_t), .Depth(Answers), .Lead(ArbiterLead), .Ultra(1'b1)) u_queue (
    .clk_i, .rst_i, .now_i,
    .room_o(room), .push_i(valid_i && room), .data_i(response_i),
    .hold_i(continuing_q || holds_i[head.pause_priority]), .due_o(head_due), .data_o(head),
    .pop_i(pop_i && !continuing_q), .activity_o(queue_activity)
  );

  assign lost_o = valid_i && !room;
  assign due_o = head_due || rest_due_q;

  always_ff @(posedge clk_i) begin
    rest_due_q <= continuing_q && !pop_i && !holds_i[rest_q.pause_priority];
    if (pop_i) begin
      automatic response_t current = continuing_q ? rest_q : head;
      rest_q <= current;
      rest_q.psn <= current.psn + 1'b1;
      rest_q.length <= current.length - 32'(mtu_q);
      continuing_q <= !last_q;
    end
    if (continuing_q) last_q <= rest_q.length <= 32'(mtu_q);
    else {last_q, mtu_q} <= {!head.read || head.length <= 32'd256 << head.mtu, bytes_t'(256) << head.mtu};
    if (rst_i) {continuing_q, rest_due_q} <= '0;
  end

  always_comb begin
    request_o = '0;
    if (due_o) begin
      request_o.eager = continuing_q;
      {request_o.at, request_o.connection, request_o.psn} =
          continuing_q ? {rest_q.at, rest_q.connection, rest_q.psn} : {head.at, head.connection, head.psn};
      request_o.extension.head = continuing_q ? {SyndromeAck, rest_q.msn} : {head.nak ? SyndromeSequenceNak : SyndromeAck, head.msn};
      request_o.bytes = !last_q ? mtu_q : bytes_t'(continuing_q ? rest_q.length : head.length);
      request_o.opcode = continuing_q ? (last_q ? OpcodeReadLast : OpcodeReadMiddle) :
                         !head.read ? OpcodeAcknowledge : last_q ? OpcodeReadOnly : OpcodeReadFirst;
    end
  end

  assign activity_o = either(queue_activity, busy_if(continuing_q && !holds_i[rest_q.pause_priority]));
endmodule
