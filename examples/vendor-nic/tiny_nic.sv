// A RoCEv2 responder for WRITEs over untagged IPv4, which checks them and throws their data away.
// One beat a cycle; an answer is offered two cycles after a request's last beat. It has one planted
// fault, which `rocelab qualify` finds.
module tiny_nic (
  input  logic         clk_i,
  input  logic         rst_i,

  input  logic         rx_tvalid_i,
  input  logic [511:0] rx_tdata_i,
  input  logic [63:0]  rx_tkeep_i,
  input  logic         rx_tlast_i,
  input  logic         rx_tuser_i,

  output logic         tx_tvalid_o,
  input  logic         tx_tready_i,
  output logic [511:0] tx_tdata_o,
  output logic [63:0]  tx_tkeep_o,
  output logic         tx_tlast_o,

  // Opens or closes a QP.
  input  logic         set_valid_i,
  input  logic         set_open_i,
  input  logic [23:0]  set_qp_i,
  input  logic [23:0]  set_peer_i,
  input  logic [23:0]  set_psn_i,
  input  logic [31:0]  set_rkey_i,

  output logic         idle_o
);
  localparam logic [7:0] WriteFirst = 8'h06, WriteMiddle = 8'h07, WriteLast = 8'h08;
  localparam logic [7:0] WriteOnly = 8'h0a, Acknowledge = 8'h11;
  localparam logic [7:0] Ack = 8'h1f, OutOfOrder = 8'h60, Invalid = 8'h61, NoAccess = 8'h62;
  localparam logic [31:0] CrcResidue = 32'hdebb20e3;

  // From the first byte on the wire to the end of the RETH.
  typedef struct packed {
    logic [47:0] to_mac, from_mac;
    logic [15:0] ether_type;
    logic [7:0]  ip_version, traffic_class;
    logic [15:0] ip_length, ip_id, ip_flags;
    logic [7:0]  ttl, protocol;
    logic [15:0] ip_checksum;
    logic [31:0] from_ip, to_ip;
    logic [15:0] from_port, to_port, udp_length, udp_checksum;
    logic [7:0]  opcode;
    logic [1:0]  flags, pad;
    logic [19:0] version_and_pkey;
    logic [7:0]  reserved;
    logic [23:0] qp;
    logic        wants_ack;
    logic [6:0]  more_reserved;
    logic [23:0] psn;
    logic [63:0] address;
    logic [31:0] rkey, length;
  } headers_t;

  typedef struct packed {
    logic        is_open, in_message, has_naked;
    logic [23:0] number, peer, expected, msn;
    logic [31:0] rkey;
  } qp_t;

  // Adds one beat to the ICRC. It covers the IP packet after eight bytes of ones, and takes the
  // fields that a switch may change for ones too.
  function automatic logic [31:0] add_to_crc(logic [31:0] crc, logic [511:0] beat, logic [63:0] keep,
                                             logic is_first);
    for (int at = is_first ? 6 : 0; at < 64 && keep[at]; at++) begin
      logic is_masked = is_first && (at < 14 || at inside {15, 22, 24, 25, 40, 41, 46});
      crc ^= {24'b0, is_masked ? 8'hff : beat[8*at +: 8]};
      for (int step = 0; step < 8; step++) crc = (crc >> 1) ^ (crc[0] ? 32'hedb88320 : 32'b0);
    end
    return crc;
  endfunction

  function automatic logic [511:0] answer_to(headers_t request, logic [23:0] peer, logic [23:0] psn,
                                             logic [7:0] syndrome, logic [23:0] msn);
    headers_t answer = request;
    logic [19:0] sum = 20'h4000 + 20'h4011 + 20'd48 + {12'h45, request.traffic_class[7:2], 2'b0};
    logic [511:0] beat;
    sum += 20'(request.from_ip[31:16]) + 20'(request.from_ip[15:0]);
    sum += 20'(request.to_ip[31:16]) + 20'(request.to_ip[15:0]);
    for (int fold = 0; fold < 2; fold++) sum = 20'(sum[15:0]) + 20'(sum[19:16]);
    {answer.to_mac, answer.from_mac} = {request.from_mac, request.to_mac};
    {answer.to_ip, answer.from_ip} = {request.from_ip, request.to_ip};
    {answer.traffic_class[1:0], answer.ip_length, answer.ip_id} = {2'b0, 16'd48, 16'b0};
    {answer.ip_flags, answer.ttl, answer.ip_checksum} = {16'h4000, 8'h40, ~sum[15:0]};
    {answer.udp_length, answer.udp_checksum} = {16'd28, 16'b0};
    {answer.opcode, answer.pad, answer.qp, answer.wants_ack} = {Acknowledge, 2'b0, peer, 1'b0};
    {answer.psn, answer.address} = {psn, syndrome, msn, 32'b0};
    for (int at = 0; at < 64; at++) beat[8*at +: 8] = answer[559 - 8*at -: 8];
    beat[8*58 +: 32] = ~add_to_crc('1, beat, 64'({58{1'b1}}), 1'b1);
    return beat;
  endfunction

  // Receiving.
  headers_t    request_q;
  logic [31:0] crc_q;
  logic [1:0]  beats_q;
  logic        ended_q, damaged_q;

  always_ff @(posedge clk_i) begin
    ended_q <= rx_tvalid_i && rx_tlast_i && !rst_i;
    damaged_q <= rx_tuser_i;
    if (rx_tvalid_i) begin
      crc_q <= add_to_crc(beats_q == 0 ? '1 : crc_q, rx_tdata_i, rx_tkeep_i, beats_q == 0);
      for (int at = 0; at < 70; at++) begin
        if (beats_q == 2'(at / 64)) request_q[559 - 8*at -: 8] <= rx_tdata_i[8*(at % 64) +: 8];
      end
      beats_q <= rx_tlast_i ? 2'd0 : beats_q == 0 ? 2'd1 : 2'd2;
    end
    if (rst_i) beats_q <= 0;
  end

  // Judging.
  qp_t         qps_q[4096];
  qp_t         qp, qp_d;
  logic [23:0] ahead, answered_psn;
  logic [31:0] payload;
  logic [7:0]  syndrome;
  logic        is_sound, starts, ends, answers;

  always_comb begin
    qp = qps_q[request_q.qp[11:0]];
    is_sound = ended_q && !damaged_q && crc_q == CrcResidue && request_q.ether_type == 16'h0800 &&
               request_q.to_port == 16'd4791 && qp.is_open && qp.number == request_q.qp &&
               request_q.opcode inside {WriteFirst, WriteMiddle, WriteLast, WriteOnly};
    starts = request_q.opcode inside {WriteFirst, WriteOnly};
    ends = request_q.opcode inside {WriteLast, WriteOnly};
    payload = 32'(request_q.ip_length) - 32'd60 - 32'(request_q.pad);
    ahead = request_q.psn - qp.expected;

    qp_d = qp;
    {answers, syndrome, answered_psn} = {1'b1, Ack, qp.expected};
    if (ahead[23]) begin
      // The fault: a duplicate must be acknowledged again, or one lost ACK stalls its sender for
      // good. The cure is: answered_psn = qp.expected - 1;
      answers = 1'b0;
    end else if (ahead != 0) begin
      {answers, syndrome, qp_d.has_naked} = {!qp.has_naked, OutOfOrder, 1'b1};
    end else if (starts == qp.in_message || (starts && ends && request_q.length != payload)) begin
      {syndrome, qp_d.is_open} = {Invalid, 1'b0};
    end else if (starts && request_q.rkey != qp.rkey) begin
      {syndrome, qp_d.is_open} = {NoAccess, 1'b0};
    end else begin
      {qp_d.expected, qp_d.msn} = {qp.expected + 24'd1, qp.msn + 24'(ends)};
      {answers, qp_d.in_message, qp_d.has_naked} = {request_q.wants_ack, !ends, 1'b0};
    end
  end

  always_ff @(posedge clk_i) begin
    if (is_sound) qps_q[request_q.qp[11:0]] <= qp_d;
    if (set_valid_i) begin
      qps_q[set_qp_i[11:0]] <= {set_open_i, 2'b0, set_qp_i, set_peer_i, set_psn_i, 24'b0, set_rkey_i};
    end
  end

  // Answering. No answer is longer than its request, so a short queue never fills.
  logic [511:0] answers_q[8];
  logic [2:0]   head_q, tail_q;

  always_ff @(posedge clk_i) begin
    if (is_sound && answers) begin
      answers_q[tail_q] <= answer_to(request_q, qp.peer, answered_psn, syndrome, qp_d.msn);
      tail_q <= tail_q + 3'd1;
    end
    if (tx_tvalid_o && tx_tready_i) head_q <= head_q + 3'd1;
    if (rst_i) {head_q, tail_q} <= 6'b0;
  end

  assign tx_tvalid_o = head_q != tail_q;
  assign tx_tdata_o = answers_q[head_q];
  assign tx_tkeep_o = 64'({62{1'b1}});
  assign tx_tlast_o = 1'b1;
  assign idle_o = !ended_q && !tx_tvalid_o;
endmodule
