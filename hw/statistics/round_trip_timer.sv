// Times each request that asks for an answer, from its stamp to that of the ACK or the first response
// that names its PSN. Requests share 4,096 places; an answer whose request has lost its place, or has
// been answered already, is untimed.
// One frame in two cycles from each direction; three cycles of latency.
module round_trip_timer import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic    clk_i,
  input  logic    rst_i,
  input  sweep_t  sweep_i,

  input  logic    sent_valid_i,
  input  record_t sent_i,
  input  logic    received_valid_i,
  input  record_t received_i,

  output logic    valid_o,
  output delay_t  cycles_o,
  output logic    untimed_o,
  output logic    busy_o
);
  typedef struct packed {
    logic        waits;
    connection_t connection;
    psn_t        psn;
    delay_t      at;
  } entry_t;

  // Connections differ in the high bits and PSNs in the low, so few connections get long runs.
  function automatic connection_t place_of(connection_t connection, connection_t low_psn);
    connection_t reversed;
    for (int place = 0; place < $bits(connection_t); place++) reversed[place] = connection[$bits(connection_t)-1-place];
    return reversed ^ low_psn;
  endfunction

  entry_t request_q, answer1_q, answer2_q, stored;
  connection_t request_place_q, place1_q, place2_q, timed_place_q;
  logic writes_q, answers1_q, answers2_q, answers3_q, clears_q;

  table_ram #(.T(entry_t), .Depth(Connections), .Ultra(1'b1)) u_requests (
    .clk_i,
    .write_i(sweep_i.active || writes_q || clears_q),
    .write_index_i(sweep_i.active ? sweep_i.index : writes_q ? request_place_q : timed_place_q),
    .data_i({writes_q, request_q.connection, request_q.psn, request_q.at}),
    .read_i(answers1_q), .read_index_i(place1_q), .data_o(stored)
  );

  always_ff @(posedge clk_i) begin
    valid_o <= 1'b0;
    clears_q <= clears_q && writes_q;
    if (answers2_q) begin
      automatic logic found = stored.waits && stored.connection == answer2_q.connection && stored.psn == answer2_q.psn;
      {valid_o, cycles_o} <= {found, answer2_q.at - stored.at};
      {clears_q, timed_place_q} <= {found, place2_q};
    end
    {answers3_q, answers2_q} <= {answers2_q, answers1_q};
    if (answers1_q) {answer2_q, place2_q} <= {answer1_q, place1_q};
    {answers1_q, writes_q} <= '0;
    if (received_valid_i) begin
      answers1_q <= received_i.known && !received_i.copy && received_i.packet inside {PacketAck, PacketResponse} &&
                    !(received_i.opcode inside {OpcodeReadMiddle, OpcodeReadLast});
      answer1_q <= {1'b1, received_i.connection, received_i.psn, delay_t'(received_i.at)};
      place1_q <= place_of(received_i.connection, connection_t'(received_i.psn));
    end
    if (sent_valid_i) begin
      writes_q <= !is_withheld(sent_i.dropped, sent_i.effect) &&
                  (sent_i.packet == PacketRequest || (sent_i.packet == PacketData && sent_i.ack_request));
      request_q <= {1'b1, sent_i.connection, sent_i.psn, delay_t'(sent_i.at)};
      request_place_q <= place_of(sent_i.connection, connection_t'(sent_i.psn));
    end
    if (rst_i) {answers1_q, answers2_q, writes_q, clears_q} <= '0;
  end

  assign untimed_o = answers3_q && !valid_o;
  assign busy_o = answers1_q || answers2_q || writes_q || clears_q;
endmodule
