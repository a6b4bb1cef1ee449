// Counts every frame, recorded or not, and answers the host's queries.
module statistics import layout_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  sweep_t     sweep_i,

  input  logic       sent_valid_i,
  input  record_t    sent_i,
  input  delay_t     lateness_i,
  input  logic       received_valid_i,
  input  arrival_t   received_i,
  input  logic       queue_marked_i,
  input  logic       queue_dropped_i,
  input  logic       lost_frame_i,
  input  logic       lost_reflex_i,
  input  logic [1:0] lost_records_i,

  // A query stays until it is taken, with its reply.
  input  logic       query_valid_i,
  input  query_t     query_i,
  output logic       query_taken_o,
  output reply_t     reply_o,
  output logic       busy_o
);
  logic left, timed, untimed, asked_q;
  logic [1:0] taken, answers;
  logic [2:0] busy;
  delay_t round_trip;
  count_t buckets[2];

  assign left = sent_valid_i && !is_withheld(sent_i.dropped, sent_i.effect);

  round_trip_timer u_timer (
    .clk_i, .rst_i, .sweep_i, .sent_valid_i, .sent_i, .received_valid_i, .received_i(received_i.record),
    .valid_o(timed), .cycles_o(round_trip), .untimed_o(untimed), .busy_o(busy[0])
  );

  histogram u_round_trips (
    .clk_i, .rst_i, .sweep_i, .valid_i(timed), .value_i(round_trip),
    .asks_i(query_valid_i && !asked_q && query_i.ask == AskRoundTrips), .bucket_i(query_i.index),
    .taken_o(taken[0]), .answers_o(answers[0]), .count_o(buckets[0]), .busy_o(busy[1])
  );

  histogram u_lateness (
    .clk_i, .rst_i, .sweep_i, .valid_i(left && !sent_i.eager), .value_i(lateness_i),
    .asks_i(query_valid_i && !asked_q && query_i.ask == AskLateness), .bucket_i(query_i.index),
    .taken_o(taken[1]), .answers_o(answers[1]), .count_o(buckets[1]), .busy_o(busy[2])
  );

  // Each counter steps by one, but for the bytes and the lost records.
  logic [CounterCount-1:0] steps_q;
  logic [15:0] sent_bytes_q, received_bytes_q;
  logic [1:0] lost_records_q;
  count_t [CounterCount-1:0] counters_q;

  task automatic count_arrival();
    logic intact = received_i.sound && !received_i.record.bad_icrc;
    logic ours = received_i.record.known;
    steps_q[CountReceived] <= 1'b1;
    {steps_q[CountReceivedBytes], received_bytes_q} <= {1'b1, received_i.record.length};
    steps_q[CountRunts] <= received_i.record.length < 16'(ShortestFrame);
    steps_q[CountGiants] <= received_i.giant;
    steps_q[CountBadFcs] <= received_i.record.bad_fcs;
    steps_q[CountBadIcrc] <= received_i.record.bad_icrc;
    steps_q[CountBadPayloads] <= received_i.record.bad_payload;
    steps_q[CountForeign] <= intact && !ours && !received_i.record.forwarded && !received_i.pause;
    steps_q[CountPauses] <= received_i.sound && received_i.pause;
    steps_q[CountMarked] <= intact && received_i.record.roce && received_i.record.traffic_class[1:0] == 2'b11;
    steps_q[CountAcks] <= ours && received_i.record.packet == PacketAck;
    steps_q[CountNaks] <= ours && received_i.record.packet == PacketNak;
    steps_q[CountCnps] <= ours && received_i.record.packet == PacketCnp;
    steps_q[CountDuplicates] <= received_i.record.order == OrderDuplicate;
    steps_q[CountAhead] <= received_i.record.order == OrderAhead;
  endtask

  always_ff @(posedge clk_i) begin
    query_taken_o <= 1'b0;
    if (query_valid_i) begin
      automatic logic direct = !asked_q && !(query_i.ask inside {AskRoundTrips, AskLateness});
      query_taken_o <= direct || answers != '0;
      asked_q <= !query_taken_o && (asked_q || direct || taken != '0);
      reply_o.serial <= query_i.serial;
      unique case (query_i.ask)
        AskRoundTrips: reply_o.value <= buckets[0];
        AskLateness: reply_o.value <= buckets[1];
        default: reply_o.value <= query_i.index < 9'(CounterCount) ? counters_q[query_i.index[4:0]] : '0;
      endcase
    end

    if (steps_q != '0) begin
      for (int i = 0; i < CounterCount; i++) begin
        automatic logic [15:0] step = i == int'(CountSentBytes) ? sent_bytes_q : i == int'(CountReceivedBytes) ? received_bytes_q :
                                      i == int'(CountLostRecords) ? 16'(lost_records_q) : 16'd1;
        if (steps_q[i]) counters_q[i] <= counters_q[i] + count_t'(step);
      end
    end
    steps_q <= '0;
    if (received_valid_i && !received_i.record.copy) count_arrival();
    if (left) begin
      {steps_q[CountSent], steps_q[CountSentBytes], sent_bytes_q} <= {2'b11, sent_i.length};
      {steps_q[CountLate], steps_q[CountForwarded]} <= {sent_i.late, sent_i.forwarded};
    end
    {steps_q[CountUntimed], steps_q[CountQueueMarks], steps_q[CountQueueDrops]} <= {untimed, queue_marked_i, queue_dropped_i};
    {steps_q[CountLostFrames], steps_q[CountLostReflexes]} <= {lost_frame_i, lost_reflex_i};
    {steps_q[CountLostRecords], lost_records_q} <= {lost_records_i != '0, 2'(lost_records_i[0]) + 2'(lost_records_i[1])};
    if (rst_i) begin
      counters_q <= '0;
      {steps_q, asked_q, query_taken_o} <= '0;
    end
  end

  assign busy_o = busy != '0 || query_valid_i;
endmodule
