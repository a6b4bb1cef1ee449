// Looks up a request's connection, and lays out its frame: Ethernet, VLAN, IP, UDP and transport
// headers, and where the payload and the ICRC lie.
// One frame a cycle; four cycles of latency.
module header_builder import layout_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  mac_t        mac_i,
  input  logic [7:0]  cnp_class_i,

  input  logic        connect_i,
  input  connection_t connection_i,
  input  route_t      route_i,

  input  logic        valid_i,
  input  request_t    request_i,
  input  logic        drop_i,
  input  logic        mark_i,

  output logic        valid_o,
  output plan_t       plan_o,
  output logic        busy_o
);
  localparam logic [7:0] HopLimit = 64;
  localparam bytes_t ShortestFrame = 60;

  typedef struct packed {
    logic       drop;
    logic       mark;
    logic [6:0] extension_bytes;
    request_t   request;
  } job_t;

  logic [3:1] valid_q;
  job_t job1_q, job2_q, job3_q;
  route_t route1, route2_q, route3_q;
  logic [7:0] class2_q, class3_q;
  logic [6:0] payload_at2_q, payload_at3_q;
  bytes_t padded1_q, padded2_q, datagram2_q, datagram3_q, ipv4_length3_q, payload_end3_q, icrc_at3_q, length3_q;
  logic [16:0] sum2_q, sum3_q;

  table_ram #(.T(route_t), .Depth(Connections)) u_routes (
    .clk_i,
    .write_i(connect_i), .write_index_i(connection_i), .data_i(route_i),
    .read_i(valid_i), .read_index_i(request_i.connection), .data_o(route1)
  );

  // From the UDP header to the first 16 bytes after the BTH.
  function automatic logic [287:0] transport_header();
    logic cnp = job3_q.request.opcode == OpcodeCnp;
    logic [1:0] pad = -job3_q.request.bytes[1:0];
    return {
      route3_q.udp_port, RoceUdpPort, 16'(datagram3_q), 16'd0,
      job3_q.request.opcode, 1'b0, !cnp, pad, 4'd0, 16'hffff,  // MigReq; the default partition
      1'b0, cnp, 6'd0, route3_q.peer_qp,  // BECN
      job3_q.request.ack_request, 7'd0, job3_q.request.psn,
      job3_q.extension_bytes == 0 ? 128'd0 : job3_q.request.extension
    };
  endfunction

  // The first byte highest.
  function automatic logic [767:0] header();
    logic [15:0] checksum = ~(sum3_q[15:0] + 16'(sum3_q[16]));
    logic [287:0] transport = transport_header();
    logic [623:0] network = route3_q.ipv6 ?
        {TypeIpv6, 4'd6, class3_q, 20'd0, 16'(datagram3_q), ProtocolUdp, HopLimit,
         route3_q.source, route3_q.destination, transport} :
        {TypeIpv4, 8'h45, class3_q, 16'(ipv4_length3_q), 32'h4000, HopLimit, ProtocolUdp, checksum,
         route3_q.source.low[31:0], route3_q.destination.low[31:0], transport, 160'd0};
    return {route3_q.peer_mac, mac_i,
            route3_q.has_vlan ? {TypeVlan, route3_q.vlan, network} : {network, 32'd0}, 16'd0};
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid_q[3]) begin
      automatic request_t request = job3_q.request;
      automatic logic [767:0] bytes = header();
      plan_o.header <= {swap_bytes(bytes[255:0]), swap_bytes(bytes[511:256]), swap_bytes(bytes[767:512])};
      plan_o.pattern <= request.psn[21:0] ^ {route3_q.peer_qp[11:0], 10'd0};
      {plan_o.has_vlan, plan_o.ipv6, plan_o.payload_at} <= {route3_q.has_vlan, route3_q.ipv6, payload_at3_q};
      {plan_o.payload_end, plan_o.icrc_at} <= request.raw ? '0 : {payload_end3_q, icrc_at3_q};
      plan_o.record <= '{
        dropped: job3_q.drop, marked: job3_q.mark, roce: !request.raw, known: !request.raw,
        order: OrderNone, connection: request.connection, ack_request: request.ack_request,
        payload_bytes: 16'(request.bytes),
        length: {2'd0, request.raw ? request.bytes : length3_q < ShortestFrame ? ShortestFrame : length3_q},
        at: request.at, traffic_class: class3_q, destination_qp: route3_q.peer_qp,
        opcode: request.opcode, psn: request.psn, extension: request.extension, default: '0
      };
    end
    if (valid_q[2]) begin
      job3_q <= job2_q;
      route3_q <= route2_q;
      {class3_q, payload_at3_q, datagram3_q} <= {class2_q, payload_at2_q, datagram2_q};
      ipv4_length3_q <= datagram2_q + 20;
      payload_end3_q <= bytes_t'(payload_at2_q) + job2_q.request.bytes;
      icrc_at3_q <= bytes_t'(payload_at2_q) + padded2_q;
      length3_q <= bytes_t'(payload_at2_q) + padded2_q + 4;
      sum3_q <= 17'(sum2_q[15:0]) + 17'(datagram2_q) + 17'(class2_q) + 17'(sum2_q[16]);
    end
    if (valid_q[1]) begin
      job2_q <= job1_q;
      route2_q <= route1;
      class2_q <= (job1_q.request.opcode == OpcodeCnp ? cnp_class_i : route1.traffic_class) | {6'd0, {2{job1_q.mark}}};
      payload_at2_q <= bth_end(route1.has_vlan, route1.ipv6) + job1_q.extension_bytes;
      padded2_q <= padded1_q;
      datagram2_q <= padded1_q + bytes_t'(job1_q.extension_bytes) + 24;  // UDP, BTH and ICRC
      sum2_q <= 17'(route1.ipv4_sum) + 20;
    end
    if (valid_i) begin
      job1_q <= '{drop: drop_i, mark: mark_i, extension_bytes: extension_bytes(request_i.opcode), request: request_i};
      padded1_q <= (request_i.bytes + 3) & ~bytes_t'(3);
    end
    {valid_o, valid_q} <= rst_i ? '0 : {valid_q, valid_i};
  end

  assign busy_o = valid_q != '0 || valid_o;
endmodule
