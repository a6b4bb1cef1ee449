// Keeps each connection's expected PSN and MSN, and fires its reflexes: an ACK in order or for a
// duplicate, one NAK for a gap, a READ's response, a CNP for a mark. A request that rules both drop and
// answer has had its NAK. It passes acknowledgements and responses on to the trains.
// One frame a cycle, on one connection too. Feedback takes one cycle, and the rest three.
module responder import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  settings_t   settings_i,

  // Resets a connection, in a cycle that has no frame.
  input  logic        connect_valid_i,
  input  connection_t connection_i,
  input  psn_t        expected_psn_i,
  output logic        connect_taken_o,

  input  logic        valid_i,
  input  arrival_t    arrival_i,
  input  reception_t  reception_i,

  output logic        valid_o,
  output arrival_t    arrival_o,
  // ACK, NAK and CNP. On a connection that serves READs the first two come as responses instead.
  output logic [2:0]  answer_valid_o,
  output answer_t     answer_o[3],
  output logic        response_valid_o,
  output response_t   response_o,
  output logic        feedback_valid_o,
  output feedback_t   feedback_o,
  output logic        busy_o
);
  typedef struct packed {
    psn_t        expected;
    logic [23:0] msn;
    logic        in_gap;
    stamp_t      next_cnp;
  } state_t;

  typedef struct packed {
    logic        frame;
    logic        connect;
    logic        concerns;  // it may change the connection's state
    logic        request;  // one of a reliable connection, that counts
    logic        refused;
    logic        data;
    logic        read;
    logic        ends_message;
    logic        wants_cnp;
    reception_t  reception;
    connection_t connection;
    psn_t        psn;  // of the request, or expected after a connect
  } job_t;

  job_t job1_q, job2_q;
  arrival_t arrival1_q, arrival2_q;
  state_t stored1, state2_q, state3_q;
  logic [31:0] last_byte1_q;
  psn_t next_psn2_q;
  stamp_t next_cnp2_q, ack_at2_q, nak_at2_q, cnp_at2_q, read_at2_q;
  connection_t connection, connection3_q;
  logic heard, active1, active2, writes3_q, follows1_q, follows2_q, follows3_q;
  state_t state4_q;

  assign connect_taken_o = connect_valid_i && !valid_i;
  assign connection = valid_i ? arrival_i.record.connection : connection_i;
  assign heard = valid_i && arrival_i.record.known && !arrival_i.record.corrupted &&
                 !is_withheld(arrival_i.record.dropped, arrival_i.record.effect);
  assign active1 = job1_q.concerns || job1_q.connect;
  assign active2 = job2_q.concerns || job2_q.connect;

  table_ram #(.T(state_t), .Depth(Connections)) u_states (
    .clk_i,
    .write_i(writes3_q), .write_index_i(connection3_q), .data_i(state3_q),
    .read_i(valid_i), .read_index_i(arrival_i.record.connection), .data_o(stored1)
  );

  task automatic take_job();
    packet_e packet = arrival_i.record.packet;
    logic [7:0] opcode = arrival_i.record.opcode;
    logic nak = packet == PacketNak;
    logic [31:0] length = arrival_i.record.tail[127:96];
    logic asks = packet inside {PacketData, PacketRequest};
    logic refused = valid_i && arrival_i.record.known && asks && arrival_i.record.dropped &&
                    arrival_i.record.effect == EffectAnswer;
    job1_q <= '{
      frame: valid_i, connect: connect_taken_o, concerns: (heard && (asks || packet == PacketResponse)) || refused,
      request: heard && asks && opcode[7:5] == '0, refused: refused,
      data: packet == PacketData, read: opcode == OpcodeReadRequest, ends_message: is_one_of(opcode, EndingOpcodes),
      wants_cnp: heard && reception_i.notify_marks && (arrival_i.record.marked || arrival_i.record.traffic_class[1:0] == 2'b11),
      reception: reception_i, connection: connection, psn: valid_i ? arrival_i.record.psn : expected_psn_i
    };
    last_byte1_q <= opcode == OpcodeReadRequest && length != '0 ? length - 1'b1 : '0;
    feedback_valid_o <= heard && (packet inside {PacketAck, PacketResponse} ||
                                  (nak && arrival_i.record.head[31:24] == SyndromeSequenceNak));
    feedback_o <= '{response: packet == PacketResponse, nak: nak, connection: arrival_i.record.connection,
                    next_psn: arrival_i.record.psn + psn_t'(!nak), at: arrival_i.record.at};
    arrival1_q <= arrival_i;
  endtask

  task automatic answer(logic expected, logic ahead, logic [23:0] msn);
    reception_t reception = job2_q.reception;
    logic acks = job2_q.data && reception.acknowledge && (expected ? arrival2_q.record.ack_request : !ahead);
    logic naks = reception.nak_gaps && ahead && !state2_q.in_gap;
    logic serves = job2_q.read && !ahead;
    psn_t newest = expected ? job2_q.psn : state2_q.expected - 1'b1;
    arrival_o.record.order <= expected ? OrderExpected : ahead ? OrderAhead : OrderDuplicate;
    answer_valid_o[1:0] <= {naks && !reception.serve_reads, acks && !reception.serve_reads};
    answer_o[0] <= {reception.pause_priority, job2_q.connection, ack_at2_q, newest, msn};
    answer_o[1] <= {reception.pause_priority, job2_q.connection, nak_at2_q, state2_q.expected, state2_q.msn};
    response_valid_o <= reception.serve_reads && (acks || naks || serves);
    response_o <= '{
      read: serves, nak: ahead, mtu: reception.mtu, length: serves ? arrival2_q.record.tail[127:96] : '0,
      at: ahead ? nak_at2_q : job2_q.read ? read_at2_q : ack_at2_q, pause_priority: reception.pause_priority,
      connection: job2_q.connection, psn: ahead ? state2_q.expected : job2_q.read ? job2_q.psn : newest, msn: msn
    };
  endtask

  always_ff @(posedge clk_i) begin
    {answer_valid_o, response_valid_o, feedback_valid_o} <= '0;
    if (job2_q.frame) arrival_o <= arrival2_q;
    if (active1 || active2) begin
      automatic logic expected = job2_q.psn == state2_q.expected;
      automatic logic ahead = !expected && !is_ahead(state2_q.expected, job2_q.psn);
      automatic logic cnp = job2_q.wants_cnp && arrival2_q.record.at >= state2_q.next_cnp;
      automatic state_t state = state2_q;
      if (job2_q.request && expected) begin
        {state.expected, state.msn, state.in_gap} = {next_psn2_q, state2_q.msn + 24'(job2_q.ends_message), 1'b0};
      end
      if ((job2_q.request && ahead) || (job2_q.refused && expected)) state.in_gap = 1'b1;
      if (cnp) state.next_cnp = next_cnp2_q;
      if (job2_q.request) answer(expected, ahead, state.msn);
      if (job2_q.concerns) {answer_valid_o[2], answer_o[2]} <= {cnp, settings_i.cnp_class[7:5], job2_q.connection, cnp_at2_q, 48'd0};
      if (job2_q.connect) state = '{expected: job2_q.psn, default: '0};
      // The table lacks the results of the three jobs just before this one, so those are passed back.
      if (active1) state2_q <= follows1_q ? state : follows2_q ? state3_q : follows3_q ? state4_q : stored1;
      state4_q <= state3_q;
      if (active2) {state3_q, connection3_q} <= {state, job2_q.connection};
    end else if (writes3_q) begin
      state4_q <= state3_q;
    end
    if (valid_i || connect_valid_i) begin
      follows1_q <= active1 && job1_q.connection == connection;
      follows2_q <= active2 && job2_q.connection == connection;
      follows3_q <= writes3_q && connection3_q == connection;
    end
    {valid_o, writes3_q} <= {job2_q.frame, active2};

    if (job1_q.frame) begin
      automatic stamp_t at = arrival1_q.record.at;
      arrival2_q <= arrival1_q;
      next_psn2_q <= job1_q.psn + (last_byte1_q[31:8] >> job1_q.reception.mtu) + 1'b1;
      {ack_at2_q, nak_at2_q} <= {at + stamp_t'(settings_i.ack_delay), at + stamp_t'(settings_i.nak_delay)};
      {cnp_at2_q, read_at2_q} <= {at + stamp_t'(settings_i.cnp_delay), at + stamp_t'(settings_i.read_delay)};
      next_cnp2_q <= at + stamp_t'(settings_i.cnp_interval);
    end
    job2_q <= job1_q;
    {job1_q.frame, job1_q.connect, job1_q.concerns, job1_q.request} <= '0;
    if (valid_i || connect_valid_i) take_job();
    if (rst_i) begin
      {job1_q.frame, job1_q.connect, job1_q.concerns, job1_q.request} <= '0;
      {job2_q.frame, job2_q.connect, job2_q.concerns, job2_q.request, valid_o} <= '0;
    end
  end

  assign busy_o = job1_q.frame || job1_q.connect || job2_q.frame || job2_q.connect || valid_o;
endmodule
