// Counts every frame, recorded or not, and answers the host's queries.
module statistics import layout_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  sweep_t     sweep_i,  // clears the tables after reset

  input  logic       sent_valid_i,
  input  record_t    sent_i,
  input  delay_t     lateness_i,  // cycles by which the sent frame missed its time
  input  logic       received_valid_i,
  input  arrival_t   received_i,
  // Pulses: the forwarding queue marked or tail-dropped a frame.
  input  logic       queue_marked_i,
  input  logic       queue_dropped_i,
  // Pulses: something was lost for lack of room. lost_records_i has a bit for each direction.
  input  logic       lost_frame_i,
  input  logic       lost_reflex_i,
  input  logic [1:0] lost_records_i,

  // A query stays valid until it is taken. reply_o is valid in that cycle.
  input  logic       query_valid_i,
  input  query_t     query_i,
  output logic       query_taken_o,
  output reply_t     reply_o,
  output logic       busy_o
);
  logic transmitted, round_trip_valid, untimed, query_started_q;
  // Index 0 is the histogram of round trips, and 1 that of lateness.
  logic [1:0] histogram_taken, bucket_valid;
  logic [2:0] busy;
  delay_t round_trip;
  count_t bucket_counts[2];

  assign transmitted = sent_valid_i && !is_withheld(sent_i.dropped, sent_i.effect);

  round_trip_timer u_timer (
    .clk_i, .rst_i, .sweep_i, .sent_valid_i, .sent_i, .received_valid_i, .received_i(received_i.record),
    .valid_o(round_trip_valid), .cycles_o(round_trip), .untimed_o(untimed), .busy_o(busy[0])
  );

  histogram u_round_trips (
    .clk_i, .rst_i, .sweep_i, .valid_i(round_trip_valid), .value_i(round_trip),
    .query_valid_i(query_valid_i && !query_started_q && query_i.kind == QueryRoundTrips),
    .bucket_i(query_i.index),
    .taken_o(histogram_taken[0]), .count_valid_o(bucket_valid[0]), .count_o(bucket_counts[0]),
    .busy_o(busy[1])
  );

  histogram u_lateness (
    .clk_i, .rst_i, .sweep_i, .valid_i(transmitted && !sent_i.unscheduled), .value_i(lateness_i),
    .query_valid_i(query_valid_i && !query_started_q && query_i.kind == QueryLateness),
    .bucket_i(query_i.index),
    .taken_o(histogram_taken[1]), .count_valid_o(bucket_valid[1]), .count_o(bucket_counts[1]),
    .busy_o(busy[2])
  );

  // A bit for each counter that increases in the next cycle. It increases by one, except for the
  // byte counters and the lost records, which add the amounts below.
  logic [CounterCount-1:0] increments_q;
  logic [15:0] sent_bytes_q, received_bytes_q;
  logic [1:0] lost_records_q;
  count_t [CounterCount-1:0] counters_q;

  task automatic count_arrival();
    logic intact = received_i.well_formed && !received_i.record.bad_icrc;
    logic on_connection = received_i.record.has_connection;
    increments_q[CountReceived] <= 1'b1;
    {increments_q[CountReceivedBytes], received_bytes_q} <= {1'b1, received_i.record.length};
    increments_q[CountRunts] <= received_i.record.length < 16'(ShortestFrame);
    increments_q[CountGiants] <= received_i.giant;
    increments_q[CountBadFcs] <= received_i.record.bad_fcs;
    increments_q[CountBadIcrc] <= received_i.record.bad_icrc;
    increments_q[CountBadPayloads] <= received_i.record.bad_payload;
    increments_q[CountForeign] <= intact && !on_connection && !received_i.record.forwarded &&
        !received_i.pause;
    increments_q[CountPauses] <= received_i.well_formed && received_i.pause;
    increments_q[CountMarked] <= intact && received_i.record.roce &&
        received_i.record.traffic_class[1:0] == 2'b11;
    increments_q[CountAcks] <= on_connection && received_i.record.packet == PacketAck;
    increments_q[CountNaks] <= on_connection && received_i.record.packet == PacketNak;
    increments_q[CountCnps] <= on_connection && received_i.record.packet == PacketCnp;
    increments_q[CountDuplicates] <= received_i.record.order == OrderDuplicate;
    increments_q[CountAhead] <= received_i.record.order == OrderAhead;
  endtask

  always_ff @(posedge clk_i) begin
    query_taken_o <= 1'b0;
    if (query_valid_i) begin
      automatic logic reads_counter =
          !query_started_q && !(query_i.kind inside {QueryRoundTrips, QueryLateness});
      query_taken_o <= reads_counter || bucket_valid != '0;
      query_started_q <= !query_taken_o &&
          (query_started_q || reads_counter || histogram_taken != '0);
      reply_o.serial <= query_i.serial;
      unique case (query_i.kind)
        QueryRoundTrips: reply_o.value <= bucket_counts[0];
        QueryLateness: reply_o.value <= bucket_counts[1];
        default: reply_o.value <= query_i.index < 9'(CounterCount) ? counters_q[query_i.index[4:0]] : '0;
      endcase
    end

    if (increments_q != '0) begin
      for (int i = 0; i < CounterCount; i++) begin
        automatic logic [15:0] amount = i == int'(CountSentBytes) ? sent_bytes_q :
            i == int'(CountReceivedBytes) ? received_bytes_q :
            i == int'(CountLostRecords) ? 16'(lost_records_q) : 16'd1;
        if (increments_q[i]) counters_q[i] <= counters_q[i] + count_t'(amount);
      end
    end
    increments_q <= '0;
    if (received_valid_i && !received_i.record.copy) count_arrival();
    if (transmitted) begin
      {increments_q[CountSent], increments_q[CountSentBytes], sent_bytes_q} <=
          {2'b11, sent_i.length};
      {increments_q[CountLate], increments_q[CountForwarded]} <= {sent_i.late, sent_i.forwarded};
    end
    {increments_q[CountUntimed], increments_q[CountQueueMarks], increments_q[CountQueueDrops]} <=
        {untimed, queue_marked_i, queue_dropped_i};
    {increments_q[CountLostFrames], increments_q[CountLostReflexes]} <=
        {lost_frame_i, lost_reflex_i};
    {increments_q[CountLostRecords], lost_records_q} <=
        {lost_records_i != '0, 2'(lost_records_i[0]) + 2'(lost_records_i[1])};
    if (rst_i) begin
      counters_q <= '0;
      {increments_q, query_started_q, query_taken_o} <= '0;
    end
  end

  assign busy_o = busy != '0 || query_valid_i;
endmodule
