// Holds ACKs, NAKs, CNPs and raw frames until ArbiterLead before their time, and merges them with
// the trains' frames. When several are due they go in that order.
// One frame a cycle, and one in two cycles from each source; one cycle of latency.
module tx_arbiter import layout_pkg::*, engine_pkg::*; (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,

  // ACK, NAK and CNP. They cannot wait; if there is no room for one, lost_o pulses.
  input  logic [2:0] answer_valid_i,
  input  answer_t   answer_i[3],
  output logic      lost_o,

  output logic      raw_room_o,
  input  logic      raw_push_i,
  input  stamp_t    raw_at_i,
  input  bytes_t    raw_length_i,

  input  logic      train_due_i,
  input  request_t  train_i,
  output logic      train_pop_o,

  input  logic      room_i,
  output logic      valid_o,
  output request_t  request_o,

  output activity_t activity_o
);
  typedef struct packed {
    stamp_t at;
    bytes_t length;
  } raw_t;

  logic [2:0] answer_room;
  logic [4:0] due, chosen;
  answer_t answers[3];
  raw_t raw;
  activity_t activities[4];

  for (genvar kind = 0; kind < 3; kind++) begin : gen_answers
    timed_queue #(.T(answer_t), .Depth(Answers), .Lead(ArbiterLead)) u_queue (
      .clk_i, .rst_i, .now_i,
      .room_o(answer_room[kind]), .push_i(answer_valid_i[kind] && answer_room[kind]), .data_i(answer_i[kind]),
      .due_o(due[kind]), .data_o(answers[kind]), .pop_i(chosen[kind]), .activity_o(activities[kind])
    );
  end

  timed_queue #(.T(raw_t), .Depth(Waiting), .Lead(ArbiterLead)) u_raw (
    .clk_i, .rst_i, .now_i,
    .room_o(raw_room_o), .push_i(raw_push_i), .data_i({raw_at_i, raw_length_i}),
    .due_o(due[3]), .data_o(raw), .pop_i(chosen[3]), .activity_o(activities[3])
  );

  assign due[4] = train_due_i;
  assign train_pop_o = chosen[4];
  assign lost_o = (answer_valid_i & ~answer_room) != '0;
  assign chosen = room_i ? due & ~{|due[3:0], |due[2:0], |due[1:0], due[0], 1'b0} : '0;

  function automatic request_t acknowledgement(answer_t answer, logic [7:0] syndrome);
    return '{at: answer.at, connection: answer.connection, opcode: OpcodeAcknowledge, psn: answer.psn,
             extension: {syndrome, answer.msn, 96'd0}, default: '0};
  endfunction

  always_ff @(posedge clk_i) begin
    valid_o <= !rst_i && chosen != '0;
    if (due[0]) request_o <= acknowledgement(answers[0], SyndromeAck);
    else if (due[1]) request_o <= acknowledgement(answers[1], SyndromeSequenceNak);
    else if (due[2]) request_o <= '{at: answers[2].at, connection: answers[2].connection, opcode: OpcodeCnp, default: '0};
    else if (due[3]) request_o <= '{raw: 1'b1, at: raw.at, bytes: raw.length, default: '0};
    else if (due[4]) request_o <= train_i;
  end

  assign activity_o = either(either(either(activities[0], activities[1]), either(activities[2], activities[3])), busy_if(valid_o));
endmodule
