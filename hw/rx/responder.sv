// Keeps each connection's expected PSN and MSN, and fires its reflexes: an ACK in order or for a
// duplicate, one NAK for a gap, a CNP for a mark. It passes ACKs and NAKs on to the trains.
// One frame a cycle, on one connection too; three cycles of latency.
module responder import layout_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  delay_t      ack_delay_i,
  input  delay_t      nak_delay_i,
  input  delay_t      cnp_delay_i,
  input  delay_t      cnp_interval_i,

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
  // ACK, NAK and CNP.
  output logic [2:0]  answer_valid_o,
  output answer_t     answer_o[3],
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
    logic        request;  // a SEND or WRITE packet that counts
    logic        ends_message;
    logic        wants_cnp;
    logic        acknowledge;
    logic        nak_gaps;
    connection_t connection;
    psn_t        psn;  // of the request, or expected after a connect
  } job_t;

  job_t job, job1_q, job2_q;
  arrival_t arrival1_q, arrival2_q;
  state_t stored1, state2_q, state_d, state3_q;
  stamp_t next_cnp2_q;
  logic heard, active1, active2, follows1_q, follows2_q;
  logic expected, ahead, cnp;
  

  assign connect_taken_o = connect_valid_i && !valid_i;
  assign heard = valid_i && arrival_i.record.known && !arrival_i.record.dropped;
  assign job = '{
    frame: valid_i,
    connect: connect_taken_o,
    request: heard && is_data(arrival_i.record.opcode),
    ends_message: ends_message(arrival_i.record.opcode),
    wants_cnp: reception_i.notify_marks && (arrival_i.record.marked || arrival_i.record.traffic_class[1:0] == 2'b11),
    acknowledge: reception_i.acknowledge,
    nak_gaps: reception_i.nak_gaps,
    connection: valid_i ? arrival_i.record.connection : connection_i,
    psn: valid_i ? arrival_i.record.psn : expected_psn_i
  };
  assign active1 = job1_q.request || job1_q.connect;
  assign active2 = job2_q.request || job2_q.connect;

  table_ram #(.T(state_t), .Depth(Connections)) u_states (
    .clk_i,
    .write_i(active2), .write_index_i(job2_q.connection), .data_i(state_d),
    .read_i(valid_i), .read_index_i(arrival_i.record.connection), .data_o(stored1)
  );

  
  assign expected = job2_q.psn == state2_q.expected;
  assign ahead = !expected && !is_ahead(state2_q.expected, job2_q.psn);
  assign cnp = job2_q.wants_cnp && arrival2_q.record.at >= state2_q.next_cnp;

  always_comb begin
    state_d = state2_q;
    if (expected) begin
      state_d.expected = job2_q.psn + 1'b1;
      state_d.msn = state2_q.msn + 24'(job2_q.ends_message);
      state_d.in_gap = 1'b0;
    end
    if (ahead) state_d.in_gap = 1'b1;
    if (cnp) state_d.next_cnp = next_cnp2_q;
    if (job2_q.connect) state_d = '{expected: job2_q.psn, default: '0};
  end

  function automatic answer_t answer(delay_t delay, psn_t psn);
    return '{at: arrival2_q.record.at + stamp_t'(delay), connection: job2_q.connection, psn: psn, msn: state_d.msn};
  endfunction

  always_ff @(posedge clk_i) begin
    answer_valid_o <= '0;
    feedback_valid_o <= 1'b0;
    valid_o <= job2_q.frame;
    if (job2_q.frame) begin
      automatic record_t record = arrival2_q.record;
      automatic logic [7:0] syndrome = record.extension.high[63:56];
      automatic logic nak = syndrome == SyndromeSequenceNak;
      arrival_o <= arrival2_q;
      feedback_valid_o <= record.known && !record.dropped && record.opcode == OpcodeAcknowledge && (nak || syndrome <= SyndromeAck);
      feedback_o <= '{nak: nak, connection: record.connection, next_psn: record.psn + psn_t'(!nak), at: record.at};
      if (job2_q.request) begin
        arrival_o.record.order <= expected ? OrderExpected : ahead ? OrderAhead : OrderDuplicate;
        answer_valid_o[0] <= job2_q.acknowledge && (expected ? record.ack_request : !ahead);
        answer_valid_o[1] <= job2_q.nak_gaps && ahead && !state2_q.in_gap;
        answer_valid_o[2] <= cnp;
        answer_o[0] <= answer(ack_delay_i, expected ? job2_q.psn : state2_q.expected - 1'b1);
        answer_o[1] <= answer(nak_delay_i, state2_q.expected);
        answer_o[2] <= '{at: record.at + stamp_t'(cnp_delay_i), connection: job2_q.connection, default: '0};
      end
    end

    // The table lacks the results of the two jobs just before this one, so those are passed back.
    if (active1) state2_q <= follows1_q ? state_d : follows2_q ? state3_q : stored1;
    if (active2) state3_q <= state_d;
    follows1_q <= active1 && job1_q.connection == job.connection;
    follows2_q <= active2 && job2_q.connection == job.connection;
    if (job1_q.frame) begin
      arrival2_q <= arrival1_q;
      next_cnp2_q <= arrival1_q.record.at + stamp_t'(cnp_interval_i);
    end
    if (valid_i) arrival1_q <= arrival_i;
    job2_q <= job1_q;
    job1_q <= job;
    if (rst_i) begin
      {job1_q.frame, job1_q.connect, job1_q.request, job2_q.frame, job2_q.connect, job2_q.request, valid_o} <= '0;
    end
  end

  assign busy_o = job1_q.frame || job1_q.connect || job2_q.frame || job2_q.connect || valid_o;
endmodule
