// Looks up a request's connection, and lays out its frame: Ethernet, VLAN, IP, UDP and transport
// headers, and where the payload and the ICRC lie.
// One frame a cycle; four cycles of latency.
module header_builder import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  mac_t        mac_i,
  input  logic [7:0]  cnp_class_i,  // the IP traffic class of CNPs

  // Stores a connection's addresses and header fields.
  input  logic        connect_i,
  input  connection_t connection_i,
  input  route_t      route_i,

  input  logic        valid_i,
  input  tx_request_t tx_request_i,
  input  packet_e     packet_i,
  // What the match-action rules decided for the request, three cycles after valid_i.
  input  logic        drop_i,
  input  logic        mark_i,
  input  logic        corrupt_i,
  // The request that drop_i, mark_i and corrupt_i apply to in this cycle.
  output logic        ruled_valid_o,
  output tx_request_t ruled_o,

  output logic        valid_o,
  output plan_t       plan_o,
  output logic        busy_o
);
  localparam logic [7:0] HopLimit = 64;

  // Registers are numbered by their stage.
  logic [3:1] valid_q;
  tx_request_t request1_q, request2_q, request3_q;
  packet_e packet1_q, packet2_q, packet3_q;
  route_t route1, route2_q, route3_q;
  logic [2:0] extension_words1_q, extension_words2_q;
  logic [7:0] traffic_class2_q, traffic_class3_q;
  logic [6:0] payload_at2_q, payload_at3_q;
  bytes_t padded1_q, padded2_q;  // the payload's length, padded to a multiple of four
  bytes_t udp_length2_q, udp_length3_q, ipv4_length3_q, payload_end3_q, icrc_at3_q, length3_q;
  // Partial sums for the IPv4 checksum. Stage 3 has one without a CE mark and one with, because
  // mark_i comes too late to be added in.
  logic [16:0] sum2_q;
  logic [16:0] sum3_q, marked_sum3_q;
  logic [6:0] extension_mask3_q;  // a bit for each word that the opcode has, the first highest

  table_ram #(.T(route_t), .Depth(Connections), .Ultra(1'b1)) u_routes (
    .clk_i,
    .write_i(connect_i), .write_index_i(connection_i), .data_i(route_i),
    .read_i(valid_i), .read_index_i(tx_request_i.connection), .data_o(route1)
  );

  // The extended transport headers, with zeros in the words that the opcode does not have.
  function automatic extension_t extension();
    extension_t words;
    for (int place = 0; place < 7; place++) begin
      words[32*place+:32] = extension_mask3_q[place] ? request3_q.extension[32*place+:32] : '0;
    end
    return words;
  endfunction

  // The IPv4 checksum for a sum of header words: add the carry back in, and invert. After a carry
  // the low 16 bits are small, so the addition cannot carry again.
  function automatic logic [15:0] checksum_of(logic [16:0] sum);
    return ~(sum[15:0] + 16'(sum[16]));
  endfunction

  // All the frame's headers, with the first byte most significant.
  function automatic logic [895:0] header(logic marked);
    logic cnp = packet3_q == PacketCnp;
    logic [1:0] pad = -request3_q.bytes[1:0];
    logic [7:0] traffic_class = traffic_class3_q | {6'd0, {2{marked}}};
    logic [383:0] transport = {
      route3_q.udp_port, RoceUdpPort, 16'(udp_length3_q), 16'd0,
      request3_q.opcode, 1'b0, !cnp, pad, 4'd0, 16'hffff,  // MigReq; the default partition
      1'b0, cnp, 6'd0, route3_q.peer_qp,  // BECN
      request3_q.ack_request, 7'd0, request3_q.psn, extension()
    };
    // In IPv4, 32'h4000 is an identification of zero and the Don't Fragment flag.
    logic [719:0] network = route3_q.ipv6 ?
        {TypeIpv6, 4'd6, traffic_class, 20'd0, 16'(udp_length3_q), ProtocolUdp, HopLimit,
         route3_q.source, route3_q.destination, transport} :
        {TypeIpv4, 8'h45, traffic_class, 16'(ipv4_length3_q), 32'h4000, HopLimit, ProtocolUdp,
         marked ? checksum_of(marked_sum3_q) : checksum_of(sum3_q),
         route3_q.source.low[31:0], route3_q.destination.low[31:0], transport, 160'd0};
    return {route3_q.peer_mac, mac_i, route3_q.has_vlan ? {TypeVlan, route3_q.vlan, network} : {network, 32'd0}, 48'd0};
  endfunction

  task automatic lay_out();
    logic built = request3_q.source inside {FromPattern, FromPayload};  // not raw or forwarded
    logic marked = request3_q.mark || mark_i;
    logic [895:0] bytes = header(marked);
    extension_t words = extension();
    for (int i = 0; i < 7; i++) plan_o.header[128*i+:128] <= swap_bytes(bytes[128*(6-i)+:128]);
    {plan_o.source, plan_o.withheld, plan_o.frees_raw_words, plan_o.address} <=
        {request3_q.source, drop_i, request3_q.frees_raw_words, request3_q.address};
    plan_o.patch <= built ? '{has_vlan: route3_q.has_vlan, ipv6: route3_q.ipv6, checksum: '0} : request3_q.patch;
    {plan_o.pattern, plan_o.payload_at} <= {pattern_of(request3_q.psn, route3_q.peer_qp), payload_at3_q};
    {plan_o.payload_end, plan_o.icrc_at} <= built ? {payload_end3_q, icrc_at3_q} : '0;
    plan_o.record <= '{
      tail: words.tail, aeth_or_imm: words.aeth_or_imm,
      // The record needs its tail if the extended headers have a second word.
      has_tail: built && extension_mask3_q[5] && packet3_q != PacketCnp,
      forwarded: request3_q.source == FromQueue, copy: request3_q.copy, unscheduled: request3_q.unscheduled,
      dropped: drop_i, marked: marked, corrupted: request3_q.corrupt || corrupt_i, effect: EffectNone,
      roce: built, has_connection: built, order: OrderNone, packet: packet3_q,
      connection: request3_q.connection, ack_request: request3_q.ack_request, payload_bytes: 16'(request3_q.bytes),
      length: {2'd0, !built ? request3_q.bytes : length3_q < bytes_t'(ShortestFrame) ? bytes_t'(ShortestFrame) : length3_q},
      at: request3_q.at, traffic_class: traffic_class3_q | {6'd0, {2{marked}}}, destination_qp: route3_q.peer_qp,
      opcode: request3_q.opcode, psn: request3_q.psn, default: '0
    };
  endtask

  always_ff @(posedge clk_i) begin
    if (valid_q[3]) lay_out();
    if (valid_q[2]) begin
      request3_q <= request2_q;
      route3_q <= route2_q;
      {packet3_q, traffic_class3_q, payload_at3_q, udp_length3_q} <=
          {packet2_q, traffic_class2_q, payload_at2_q, udp_length2_q};
      extension_mask3_q <= ~(7'h7f >> extension_words2_q);
      ipv4_length3_q <= udp_length2_q + 20;
      payload_end3_q <= bytes_t'(payload_at2_q) + request2_q.bytes;
      icrc_at3_q <= bytes_t'(payload_at2_q) + padded2_q;
      length3_q <= bytes_t'(payload_at2_q) + padded2_q + 4;
      sum3_q <= sum2_q + 17'(udp_length2_q) + 17'(traffic_class2_q);
      marked_sum3_q <= sum2_q + 17'(udp_length2_q) + 17'({traffic_class2_q[7:2], 2'b11});
    end
    if (valid_q[1]) begin
      request2_q <= request1_q;
      route2_q <= route1;
      {packet2_q, extension_words2_q, padded2_q} <= {packet1_q, extension_words1_q, padded1_q};
      traffic_class2_q <= packet1_q == PacketCnp ? cnp_class_i : route1.traffic_class;
      payload_at2_q <= bth_end(route1.has_vlan, route1.ipv6) + {2'd0, extension_words1_q, 2'd0};
      udp_length2_q <= padded1_q + bytes_t'({extension_words1_q, 2'd0}) + 24;  // UDP, BTH and ICRC
      sum2_q <= 17'(route1.ipv4_sum) + 20;  // the IPv4 header's share of the total length
    end
    if (valid_i) begin
      request1_q <= tx_request_i;
      {packet1_q, extension_words1_q} <= {packet_i, extension_words(tx_request_i.opcode)};
      padded1_q <= (tx_request_i.bytes + 3) & ~bytes_t'(3);
    end
    {valid_o, valid_q} <= rst_i ? '0 : {valid_q, valid_i};
  end

  assign ruled_valid_o = valid_q[3];
  assign ruled_o = request3_q;
  assign busy_o = valid_q != '0 || valid_o;
endmodule
