// Measures round trips, from a request's timestamp to that of its answer: the ACK or first response
// with its PSN. Requests are hashed into 4,096 entries. An answer is untimed if its request has
// been overwritten or already answered.
//
// One frame in two cycles from each direction; three cycles of latency.
module round_trip_timer import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic    clk_i,
  input  logic    rst_i,
  input  sweep_t  sweep_i,  // empties the table after reset

  input  logic    sent_valid_i,
  input  record_t sent_i,
  input  logic    received_valid_i,
  input  record_t received_i,

  output logic    valid_o,
  output delay_t  cycles_o,
  output logic    untimed_o,  // an answer found no request
  output logic    busy_o
);
  typedef struct packed {
    logic        outstanding;
    connection_t connection;
    psn_t        psn;
    delay_t      at;  // the low 32 bits of the timestamp
  } entry_t;

  // The connection's bits are reversed, so they fill the high bits of the index while the PSN fills the
  // low ones. With only a few connections, each can then have many requests outstanding.
  function automatic connection_t hash_of(connection_t connection, connection_t low_psn);
    connection_t reversed;
    for (int i = 0; i < $bits(connection_t); i++) reversed[i] = connection[$bits(connection_t)-1-i];
    return reversed ^ low_psn;
  endfunction

  entry_t request_q, answer1_q, answer2_q, stored_request;
  connection_t request_index_q, index1_q, index2_q, clear_index_q;
  logic writes_q, answer_valid1_q, answer_valid2_q, answer_valid3_q, clears_q;

  table_ram #(.T(entry_t), .Depth(Connections), .Ultra(1'b1)) u_requests (
    .clk_i,
    .write_i(sweep_i.active || writes_q || clears_q),
    .write_index_i(sweep_i.active ? sweep_i.index : writes_q ? request_index_q : clear_index_q),
    .data_i({writes_q, request_q.connection, request_q.psn, request_q.at}),
    .read_i(answer_valid1_q), .read_index_i(index1_q), .data_o(stored_request)
  );

  always_ff @(posedge clk_i) begin
    valid_o <= 1'b0;
    // An answered entry is cleared. A new request has priority for the RAM's write port, so the
    // clear stays pending while writes_q is set.
    clears_q <= clears_q && writes_q;
    if (answer_valid2_q) begin
      automatic logic found = stored_request.outstanding &&
          stored_request.connection == answer2_q.connection && stored_request.psn == answer2_q.psn;
      {valid_o, cycles_o} <= {found, answer2_q.at - stored_request.at};
      {clears_q, clear_index_q} <= {found, index2_q};
    end
    {answer_valid3_q, answer_valid2_q} <= {answer_valid2_q, answer_valid1_q};
    if (answer_valid1_q) {answer2_q, index2_q} <= {answer1_q, index1_q};
    {answer_valid1_q, writes_q} <= '0;
    if (received_valid_i) begin
      answer_valid1_q <= received_i.has_connection && !received_i.copy &&
          received_i.packet inside {PacketAck, PacketResponse} &&
          !(received_i.opcode inside {OpcodeReadMiddle, OpcodeReadLast});
      answer1_q <= {1'b1, received_i.connection, received_i.psn, delay_t'(received_i.at)};
      index1_q <= hash_of(received_i.connection, connection_t'(received_i.psn));
    end
    if (sent_valid_i) begin
      writes_q <= !is_withheld(sent_i.dropped, sent_i.effect) &&
                  (sent_i.packet == PacketRequest || (sent_i.packet == PacketData && sent_i.ack_request));
      request_q <= {1'b1, sent_i.connection, sent_i.psn, delay_t'(sent_i.at)};
      request_index_q <= hash_of(sent_i.connection, connection_t'(sent_i.psn));
    end
    if (rst_i) {answer_valid1_q, answer_valid2_q, writes_q, clears_q} <= '0;
  end

  assign untimed_o = answer_valid3_q && !valid_o;
  assign busy_o = answer_valid1_q || answer_valid2_q || writes_q || clears_q;
endmodule
