// Benches of hw/rx.

module rx_parser_bench import layout_pkg::*, wire_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q, valid, last, damaged;
  beat_t beat_q;
  arrival_t arrival;
  frame_t frame;
  int length, index;
  logic [88:0] wanted[$];

  rx_parser u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .mac_i('0), .intake_i('0), .valid_i(valid_q), .beat_i(beat_q), .bad_fcs_i(1'b0),
    .valid_o(valid), .data_o(), .last_o(last), .arrival_o(arrival), .pause_valid_o(), .pause_o(), .busy_o()
  );

  always @(posedge clk_i) begin
    if (valid && last) begin
      check(arrival.record.roce && arrival.record.payload_bytes == arrival.record.length - 58, "a SEND is known by its headers");
      `CHECK_NEXT(wanted, {arrival.record.at, arrival.record.length, arrival.record.psn, arrival.record.bad_icrc}, "the record has the stamp, length, PSN and ICRC's result")
    end
    if (64 * index >= length && b_i.go) begin
      {length, index, damaged} = {62 + 4 * draw(0, 48), 32'd0, one_in(3)};
      frame = {noise(), noise(), noise(), noise()};
      {frame[12], frame[13], frame[14], frame[16], frame[17]} = {TypeIpv4, 8'h45, 16'(length - 14)};
      {frame[20], frame[21], frame[23], frame[36], frame[37], frame[42], frame[43]} = {16'd0, ProtocolUdp, RoceUdpPort, 16'h0400};
      frame[length-4+:4] = icrc_of(frame, length - 4);
      if (damaged) frame = flipped(frame, draw(8 * 54, 8 * length - 1));
    end
    valid_q <= 1'b0;
    if (64 * index < length && !one_in(5)) begin
      {valid_q, beat_q} <= {1'b1, beat_of(frame, length, index)};
      index++;
      if (64 * index >= length) wanted.push_back({later(b_i.now, 1), 16'(length), frame[51], frame[52], frame[53], damaged});
    end
  end
endmodule

module payload_checker_bench import wire_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q, wrong, damaged, damaged_q;
  beat_t beat_q;
  frame_t frame;
  pattern_t pattern, pattern_q;
  int headers, ends, headers_q, ends_q, index;
  logic [2:0] wanted_q;

  payload_checker u_stage (
    .clk_i, .rst_i(b_i.rst), .enable_i(1'b1), .valid_i(valid_q), .data_i(beat_q.data), .last_i(beat_q.last),
    .payload_at_i(7'(headers_q)), .payload_end_i(17'(ends_q)), .pattern_i(pattern_q), .wrong_o(wrong)
  );

  always @(posedge clk_i) begin
    if (b_i.go) check(wrong == wanted_q[2], "one wrong bit in the payload is seen, and none outside it");
    wanted_q <= {wanted_q[1:0], valid_q && beat_q.last && damaged_q};
    if (64 * index >= ends + 4 || ends == 0) begin
      {headers, index, damaged, pattern} = {54 + 4 * draw(0, 13), 32'd0, one_in(2), pattern_t'(draw(0, '1))};
      ends = headers + draw(1, 140);
      frame = {noise(), noise(), noise(), noise()};
      for (int at = 0; headers + at < ends; at++) frame[headers+at] = 8'({pattern, 10'(at / 4)} >> 8 * (3 - at % 4));
      if (damaged) frame = flipped(frame, draw(8 * headers, 8 * ends - 1));
    end
    valid_q <= 1'b0;
    if (b_i.go && !one_in(5)) begin
      {valid_q, beat_q, headers_q, ends_q, pattern_q, damaged_q} <= {1'b1, beat_of(frame, ends + 4, index), headers, ends, pattern, damaged};
      index++;
    end
  end
endmodule

module connection_lookup_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic connect_q, valid_q, valid, wanted[$];
  connection_t connection_q;
  reception_t reception_q, receptions[8];
  arrival_t arrival_q, arrival;

  connection_lookup u_stage (
    .clk_i, .rst_i(b_i.rst), .sweep_i(b_i.sweep), .connect_i(connect_q), .connection_i(connection_q), .reception_i(reception_q),
    .no_rules_i(1'b0), .rule_write_i(1'b0), .rule_index_i('0), .rule_i('0), .follow_up_i('0),
    .valid_i(valid_q), .arrival_i(arrival_q), .wrong_payload_i(1'b0),
    .valid_o(valid), .arrival_o(arrival), .reception_o(), .follow_up_o(), .busy_o()
  );

  always @(posedge clk_i) begin
    automatic reception_t found = receptions[3'(arrival_q.record.destination_qp)];
    if (valid) `CHECK_NEXT(wanted, arrival.record.has_connection, "a frame finds only an open QP of its own generation")
    if (valid_q) wanted.push_back(arrival_q.for_us && found.open && found.generation == arrival_q.record.destination_qp[23:12]);
    if (connect_q) receptions[3'(connection_q)] = reception_q;
    {connect_q, valid_q, connection_q} <= {b_i.go && one_in(9), b_i.go && !one_in(4), 12'(draw(0, 7))};
    {reception_q.open, reception_q.generation} <= {!one_in(4), 12'(draw(1, 2))};
    {arrival_q.for_us, arrival_q.record.destination_qp} <= {!one_in(9), 12'(draw(1, 2)), 12'(draw(0, 7))};
  end
endmodule

// Requests on three connections, back to back, so that every bypass of the table is used.
module responder_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  localparam reception_t Reception = '{acknowledge: 1'b1, nak_gaps: 1'b1, default: '0};
  logic valid_q, valid;
  arrival_t arrival_q, arrival;
  logic [2:0] answering;
  answer_t answers[3];
  psn_t expected[4];
  logic [3:0] in_gap;
  logic [27:0] wanted[$];

  responder u_stage (
    .clk_i, .rst_i(b_i.rst), .settings_i('0), .connect_valid_i(b_i.sweep.active), .connection_i(b_i.sweep.index),
    .expected_psn_i('0), .connect_taken_o(), .valid_i(valid_q), .arrival_i(arrival_q), .reception_i(Reception),
    .valid_o(valid), .arrival_o(arrival), .answer_valid_o(answering), .answer_o(answers),
    .read_job_valid_o(), .read_job_o(), .feedback_valid_o(), .feedback_o(), .busy_o()
  );

  always @(posedge clk_i) begin
    automatic logic [1:0] qp = 2'(draw(0, 2));
    automatic order_e order = one_in(2) ? OrderExpected : one_in(2) ? OrderAhead : OrderDuplicate;
    if (valid) begin
      `CHECK_NEXT(wanted, {arrival.record.order, answering[1:0], answers[answering[1] ? 1 : 0].psn & {24{answering != '0}}}, "requests in order and duplicates are acknowledged, and a gap has one NAK")
    end
    valid_q <= 1'b0;
    if (b_i.go && !one_in(4)) begin
      {valid_q, arrival_q.record.has_connection, arrival_q.record.ack_request, arrival_q.record.connection} <= {3'b111, 12'(qp)};
      arrival_q.record.psn <= expected[qp] + (order == OrderExpected ? 0 : order == OrderAhead ? 24'(draw(1, 9)) : -24'(draw(1, 9)));
      if (order == OrderExpected) {expected[qp], in_gap[qp]} = {expected[qp] + 1'b1, 1'b0};
      wanted.push_back({order, order != OrderAhead ? {2'b01, expected[qp] - 1'b1} : in_gap[qp] ? 26'd0 : {2'b10, expected[qp]}});
      if (order == OrderAhead) in_gap[qp] = 1'b1;
    end
  end
endmodule
