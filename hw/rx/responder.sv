// Keeps each connection's expected PSN and MSN, and triggers its reflexes: an ACK for an in-order or
// duplicate request, one NAK for each gap, a READ's response, and a CNP for an ECN mark. A request that
// a rule both drops and answers counts as already NAKed. ACKs, NAKs and responses go to the trains as
// feedback, which advances their windows or rewinds them.
//
// One frame a cycle, even on one connection. Feedback takes one cycle, and everything else three.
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
  // Index 0 is an ACK, 1 a NAK and 2 a CNP. On a connection that serves READs, ACKs and NAKs use
  // read_job_o instead, so that they cannot overtake a READ response.
  output logic [2:0]  answer_valid_o,
  output answer_t     answer_o[3],
  output logic        read_job_valid_o,
  output read_job_t   read_job_o,
  output logic        feedback_valid_o,
  output feedback_t   feedback_o,
  output logic        busy_o
);
  typedef struct packed {
    psn_t        expected_psn;
    logic [23:0] msn;
    logic        in_gap;  // the gap at expected_psn has been seen, so it gets no more NAKs
    stamp_t      next_cnp_at;  // a mark that arrives before this time gets no CNP
  } state_t;

  // A job is one cycle's input, decoded: either a received frame or a connect (a state reset).
  typedef struct packed {
    logic        frame;
    logic        connect;
    logic        updates_state;  // the frame may change the connection's state
    logic        request;  // an RC request that no rule has stopped
    logic        drop_answered;  // a request that a rule both drops and answers
    logic        data;  // a SEND or WRITE packet
    logic        read;  // a READ request
    logic        ends_message;
    logic        wants_cnp;
    reception_t  reception;
    connection_t connection;
    psn_t        psn;  // the request's PSN, or the expected PSN for a connect
  } job_t;

  // Signals are numbered by their stage. Stage 1 reads the state, 2 updates it and 3 writes it.
  job_t job1_q, job2_q;
  arrival_t arrival1_q, arrival2_q;
  state_t stored1, state2_q, state3_q;
  logic [31:0] last_byte1_q;  // a READ's length minus one, or else zero
  psn_t next_psn2_q;  // the PSN that follows the request
  stamp_t next_cnp2_q, ack_at2_q, nak_at2_q, cnp_at2_q, read_at2_q;
  connection_t connection, connection3_q;
  // delivered: the incoming frame has a connection, and no rule dropped, delayed or corrupted it.
  // activeN: the job in stage N writes its connection's state. bypassN_q: the job that came N
  // cycles before the one in stage 1 writes the same connection's state.
  logic delivered, active1, active2, write_back3_q, bypass1_q, bypass2_q, bypass3_q;
  state_t state4_q;  // what was written to the RAM in the previous cycle

  assign connect_taken_o = connect_valid_i && !valid_i;
  assign connection = valid_i ? arrival_i.record.connection : connection_i;
  assign delivered = valid_i && arrival_i.record.has_connection && !arrival_i.record.corrupted &&
                 !is_withheld(arrival_i.record.dropped, arrival_i.record.effect);
  assign active1 = job1_q.updates_state || job1_q.connect;
  assign active2 = job2_q.updates_state || job2_q.connect;

  table_ram #(.T(state_t), .Depth(Connections)) u_states (
    .clk_i,
    .write_i(write_back3_q), .write_index_i(connection3_q), .data_i(state3_q),
    .read_i(valid_i), .read_index_i(arrival_i.record.connection), .data_o(stored1)
  );

  task automatic load_stage1();
    packet_e packet = arrival_i.record.packet;
    logic [7:0] opcode = arrival_i.record.opcode;
    logic nak = packet == PacketNak;
    logic [31:0] length = arrival_i.record.tail[127:96];  // the RETH's DMA length
    logic from_requester = packet inside {PacketData, PacketRequest};
    logic drop_answered = valid_i && arrival_i.record.has_connection && from_requester &&
        arrival_i.record.dropped && arrival_i.record.effect == EffectAnswer;
    job1_q <= '{
      frame: valid_i, connect: connect_taken_o,
      updates_state: (delivered && (from_requester || packet == PacketResponse)) || drop_answered,
      request: delivered && from_requester && opcode[7:5] == '0, drop_answered: drop_answered,
      data: packet == PacketData, read: opcode == OpcodeReadRequest, ends_message: is_one_of(opcode, EndingOpcodes),
      wants_cnp: delivered && reception_i.notify_marks && (arrival_i.record.marked || arrival_i.record.traffic_class[1:0] == 2'b11),
      reception: reception_i, connection: connection, psn: valid_i ? arrival_i.record.psn : expected_psn_i
    };
    last_byte1_q <= opcode == OpcodeReadRequest && length != '0 ? length - 1'b1 : '0;
    feedback_valid_o <= delivered && (packet inside {PacketAck, PacketResponse} ||
                                  (nak && arrival_i.record.aeth_or_imm[31:24] == SyndromeSequenceNak));
    // An ACK or a response acknowledges its own PSN, but a NAK names the first PSN that is missing.
    feedback_o <= '{response: packet == PacketResponse, nak: nak, connection: arrival_i.record.connection,
                    next_psn: arrival_i.record.psn + psn_t'(!nak), at: arrival_i.record.at};
    arrival1_q <= arrival_i;
  endtask

  // `expected` and `ahead` compare the request's PSN with the expected one. With neither, it is a
  // duplicate.
  task automatic answer_request(logic expected, logic ahead, logic [23:0] msn);
    reception_t reception = job2_q.reception;
    // ACK an in-order packet if it has AckReq set, and a duplicate always.
    logic acks = job2_q.data && reception.acknowledge && (expected ? arrival2_q.record.ack_request : !ahead);
    logic naks = reception.nak_gaps && ahead && !state2_q.in_gap;
    logic serves_read = job2_q.read && !ahead;
    psn_t ack_psn = expected ? job2_q.psn : state2_q.expected_psn - 1'b1;
    arrival_o.record.order <= expected ? OrderExpected : ahead ? OrderAhead : OrderDuplicate;
    answer_valid_o[1:0] <= {naks && !reception.serve_reads, acks && !reception.serve_reads};
    answer_o[0] <= {reception.pause_priority, job2_q.connection, ack_at2_q, ack_psn, msn};
    answer_o[1] <= {reception.pause_priority, job2_q.connection, nak_at2_q, state2_q.expected_psn,
        state2_q.msn};
    read_job_valid_o <= reception.serve_reads && (acks || naks || serves_read);
    read_job_o <= '{
      read: serves_read, nak: ahead, mtu: reception.mtu,
      length: serves_read ? arrival2_q.record.tail[127:96] : '0,
      at: ahead ? nak_at2_q : job2_q.read ? read_at2_q : ack_at2_q, pause_priority: reception.pause_priority,
      connection: job2_q.connection,
      psn: ahead ? state2_q.expected_psn : job2_q.read ? job2_q.psn : ack_psn, msn: msn
    };
  endtask

  always_ff @(posedge clk_i) begin
    {answer_valid_o, read_job_valid_o, feedback_valid_o} <= '0;
    if (job2_q.frame) arrival_o <= arrival2_q;
    if (active1 || active2) begin
      automatic logic expected = job2_q.psn == state2_q.expected_psn;
      automatic logic ahead = !expected && !is_ahead(state2_q.expected_psn, job2_q.psn);
      automatic logic cnp = job2_q.wants_cnp && arrival2_q.record.at >= state2_q.next_cnp_at;
      automatic state_t state = state2_q;
      if (job2_q.request && expected) begin
        {state.expected_psn, state.msn, state.in_gap} =
            {next_psn2_q, state2_q.msn + 24'(job2_q.ends_message), 1'b0};
      end
      if ((job2_q.request && ahead) || (job2_q.drop_answered && expected)) state.in_gap = 1'b1;
      if (cnp) state.next_cnp_at = next_cnp2_q;
      if (job2_q.request) answer_request(expected, ahead, state.msn);
      // A CNP's PFC priority is the top three bits of its traffic class. It has no PSN or MSN.
      if (job2_q.updates_state) {answer_valid_o[2], answer_o[2]} <= {cnp, settings_i.cnp_class[7:5], job2_q.connection, cnp_at2_q, 48'd0};
      if (job2_q.connect) state = '{expected_psn: job2_q.psn, default: '0};
      // The RAM does not yet hold the results of the previous three jobs, so those are bypassed.
      if (active1) state2_q <= bypass1_q ? state : bypass2_q ? state3_q : bypass3_q ? state4_q : stored1;
      state4_q <= state3_q;
      if (active2) {state3_q, connection3_q} <= {state, job2_q.connection};
    end else if (write_back3_q) begin
      state4_q <= state3_q;
    end
    if (valid_i || connect_valid_i) begin
      bypass1_q <= active1 && job1_q.connection == connection;
      bypass2_q <= active2 && job2_q.connection == connection;
      bypass3_q <= write_back3_q && connection3_q == connection;
    end
    {valid_o, write_back3_q} <= {job2_q.frame, active2};

    if (job1_q.frame) begin
      automatic stamp_t at = arrival1_q.record.at;
      arrival2_q <= arrival1_q;
      // A READ takes a PSN for each MTU (256 << mtu bytes) of its length; other requests take one.
      next_psn2_q <= job1_q.psn + (last_byte1_q[31:8] >> job1_q.reception.mtu) + 1'b1;
      {ack_at2_q, nak_at2_q} <= {at + stamp_t'(settings_i.ack_delay), at + stamp_t'(settings_i.nak_delay)};
      {cnp_at2_q, read_at2_q} <= {at + stamp_t'(settings_i.cnp_delay), at + stamp_t'(settings_i.read_delay)};
      next_cnp2_q <= at + stamp_t'(settings_i.cnp_interval);
    end
    job2_q <= job1_q;
    {job1_q.frame, job1_q.connect, job1_q.updates_state, job1_q.request} <= '0;
    if (valid_i || connect_valid_i) load_stage1();
    if (rst_i) begin
      {job1_q.frame, job1_q.connect, job1_q.updates_state, job1_q.request} <= '0;
      {job2_q.frame, job2_q.connect, job2_q.updates_state, job2_q.request, valid_o} <= '0;
    end
  end

  assign busy_o = job1_q.frame || job1_q.connect || job2_q.frame || job2_q.connect || valid_o;
endmodule
