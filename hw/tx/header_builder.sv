// Looks up a request's connection, and lays out its frame: Ethernet, VLAN, IP, UDP and transport
// headers, and where the payload and the ICRC lie.
// One frame a cycle; four cycles of latency.
module header_builder import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  mac_t        mac_i,
  input  logic [7:0]  cnp_class_i,

  input  logic        connect_i,
  input  connection_t connection_i,
  input  route_t      route_i,

  input  logic        valid_i,
  input  request_t    request_i,
  input  packet_e     packet_i,
  // What the rules say of it, three cycles later.
  input  logic        drop_i,
  input  logic        mark_i,
  input  logic        corrupt_i,
  // The request of that time.
  output logic        ruled_valid_o,
  output request_t    ruled_o,

  output logic        valid_o,
  output plan_t       plan_o,
  output logic        busy_o
);
  localparam logic [7:0] HopLimit = 64;

  // Registers are numbered by their stage.
  logic [3:1] valid_q;
  request_t request1_q, request2_q, request3_q;
  packet_e packet1_q, packet2_q, packet3_q;
  route_t route1, route2_q, route3_q;
  logic [2:0] words1_q, words2_q;
  logic [7:0] class2_q, class3_q;
  logic [6:0] payload_at2_q, payload_at3_q;
  bytes_t padded1_q, padded2_q, datagram2_q, datagram3_q, ipv4_length3_q, payload_end3_q, icrc_at3_q, length3_q;
  logic [16:0] sum2_q;
  logic [16:0] sum3_q, marked_sum3_q;
  logic [6:0] extension3_q;  // a bit for each word that the opcode has, the first highest

  table_ram #(.T(route_t), .Depth(Connections), .Ultra(1'b1)) u_routes (
    .clk_i,
    .write_i(connect_i), .write_index_i(connection_i), .data_i(route_i),
    .read_i(valid_i), .read_index_i(request_i.connection), .data_o(route1)
  );

  function automatic extension_t extension();
    extension_t words;
    for (int place = 0; place < 7; place++) words[32*place+:32] = extension3_q[place] ? request3_q.extension[32*place+:32] : '0;
    return words;
  endfunction

  // A sum that has carried is small, so folding it cannot carry again.
  function automatic logic [15:0] checksum_of(logic [16:0] sum);
    return ~(sum[15:0] + 16'(sum[16]));
  endfunction

  // The first byte highest.
  function automatic logic [895:0] header(logic marked);
    logic cnp = packet3_q == PacketCnp;
    logic [1:0] pad = -request3_q.bytes[1:0];
    logic [7:0] traffic_class = class3_q | {6'd0, {2{marked}}};
    logic [383:0] transport = {
      route3_q.udp_port, RoceUdpPort, 16'(datagram3_q), 16'd0,
      request3_q.opcode, 1'b0, !cnp, pad, 4'd0, 16'hffff,  // MigReq; the default partition
      1'b0, cnp, 6'd0, route3_q.peer_qp,  // BECN
      request3_q.ack_request, 7'd0, request3_q.psn, extension()
    };
    logic [719:0] network = route3_q.ipv6 ?
        {TypeIpv6, 4'd6, traffic_class, 20'd0, 16'(datagram3_q), ProtocolUdp, HopLimit,
         route3_q.source, route3_q.destination, transport} :
        {TypeIpv4, 8'h45, traffic_class, 16'(ipv4_length3_q), 32'h4000, HopLimit, ProtocolUdp,
         marked ? checksum_of(marked_sum3_q) : checksum_of(sum3_q),
         route3_q.source.low[31:0], route3_q.destination.low[31:0], transport, 160'd0};
    return {route3_q.peer_mac, mac_i, route3_q.has_vlan ? {TypeVlan, route3_q.vlan, network} : {network, 32'd0}, 48'd0};
  endfunction

  task automatic lay_out();
    logic built = request3_q.source inside {FromPattern, FromPayload};
    logic marked = request3_q.mark || mark_i;
    logic [895:0] bytes = header(marked);
    extension_t words = extension();
    for (int i = 0; i < 7; i++) plan_o.header[128*i+:128] <= swap_bytes(bytes[128*(6-i)+:128]);
    {plan_o.source, plan_o.silent, plan_o.releases, plan_o.address} <=
        {request3_q.source, drop_i, request3_q.releases, request3_q.address};
    plan_o.patch <= built ? '{has_vlan: route3_q.has_vlan, ipv6: route3_q.ipv6, checksum: '0} : request3_q.patch;
    {plan_o.pattern, plan_o.payload_at} <= {pattern_of(request3_q.psn, route3_q.peer_qp), payload_at3_q};
    {plan_o.payload_end, plan_o.icrc_at} <= built ? {payload_end3_q, icrc_at3_q} : '0;
    plan_o.record <= '{
      tail: words.tail, head: words.head, has_tail: built && extension3_q[5] && packet3_q != PacketCnp,
      forwarded: request3_q.source == FromQueue, copy: request3_q.copy, eager: request3_q.eager,
      dropped: drop_i, marked: marked, corrupted: request3_q.corrupt || corrupt_i, effect: EffectNone,
      roce: built, known: built, order: OrderNone, packet: packet3_q,
      connection: request3_q.connection, ack_request: request3_q.ack_request, payload_bytes: 16'(request3_q.bytes),
      length: {2'd0, !built ? request3_q.bytes : length3_q < bytes_t'(ShortestFrame) ? bytes_t'(ShortestFrame) : length3_q},
      at: request3_q.at, traffic_class: class3_q | {6'd0, {2{marked}}}, destination_qp: route3_q.peer_qp,
      opcode: request3_q.opcode, psn: request3_q.psn, default: '0
    };
  endtask

  always_ff @(posedge clk_i) begin
    if (valid_q[3]) lay_out();
    if (valid_q[2]) begin
      request3_q <= request2_q;
      route3_q <= route2_q;
      {packet3_q, class3_q, payload_at3_q, datagram3_q} <= {packet2_q, class2_q, payload_at2_q, datagram2_q};
      extension3_q <= ~(7'h7f >> words2_q);
      ipv4_length3_q <= datagram2_q + 20;
      payload_end3_q <= bytes_t'(payload_at2_q) + request2_q.bytes;
      icrc_at3_q <= bytes_t'(payload_at2_q) + padded2_q;
      length3_q <= bytes_t'(payload_at2_q) + padded2_q + 4;
      sum3_q <= sum2_q + 17'(datagram2_q) + 17'(class2_q);
      marked_sum3_q <= sum2_q + 17'(datagram2_q) + 17'({class2_q[7:2], 2'b11});
    end
    if (valid_q[1]) begin
      request2_q <= request1_q;
      route2_q <= route1;
      {packet2_q, words2_q, padded2_q} <= {packet1_q, words1_q, padded1_q};
      class2_q <= packet1_q == PacketCnp ? cnp_class_i : route1.traffic_class;
      payload_at2_q <= bth_end(route1.has_vlan, route1.ipv6) + {2'd0, words1_q, 2'd0};
      datagram2_q <= padded1_q + bytes_t'({words1_q, 2'd0}) + 24;  // UDP, BTH and ICRC
      sum2_q <= 17'(route1.ipv4_sum) + 20;
    end
    if (valid_i) begin
      request1_q <= request_i;
      {packet1_q, words1_q} <= {packet_i, extension_words(request_i.opcode)};
      padded1_q <= (request_i.bytes + 3) & ~bytes_t'(3);
    end
    {valid_o, valid_q} <= rst_i ? '0 : {valid_q, valid_i};
  end

  assign ruled_valid_o = valid_q[3];
  assign ruled_o = request3_q;
  assign busy_o = valid_q != '0 || valid_o;
endmodule
