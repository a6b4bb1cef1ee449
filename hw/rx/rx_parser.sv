// Timestamps, parses and checks every frame from the MAC, and decides which are to be forwarded. It
// never stalls, whatever arrives.
//
// One beat a cycle, with no gap needed between frames; eight cycles of latency. arrival_o is complete
// with a frame's last beat. Its payload offsets, QP and PSN are also valid with every beat that holds
// payload. An oversized frame is cut to the longest frame's beats, plus its own last beat.
module rx_parser import layout_pkg::*, wire_pkg::*, engine_pkg::*, crc_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,
  input  stamp_t   now_i,
  input  mac_t     mac_i,
  input  intake_t  intake_i,  // the forwarding settings

  input  logic     valid_i,
  input  beat_t    beat_i,
  input  logic     bad_fcs_i,

  output logic     valid_o,
  output word_t    data_o,
  output logic     last_o,
  output arrival_t arrival_o,

  // pause_o.at is the frame's timestamp. This comes four cycles before arrival_o.
  output logic     pause_valid_o,
  output pause_t   pause_o,
  output logic     busy_o
);
  localparam mac_t PauseMac = 48'h0180c2000001;
  localparam logic [15:0] PauseAll = 16'h0001;
  localparam logic [15:0] PauseByPriority = 16'h0101;
  localparam logic [23:0] ManagementQp = 1;
  localparam int unsigned Latency = 8;

  // The CRC register's value after a good ICRC and the zeros that fill its beat, indexed by the byte at
  // which the IP packet ends in that beat.
  function automatic logic [63:0][31:0] residues();
    logic [63:0][31:0] by_end_byte = '0;
    crc_t crc = Residue;
    for (int zeros = 0; zeros < 64; zeros++) begin
      by_end_byte[(64-zeros)%64] = crc;
      crc = after_zeros(crc, 8);
    end
    return by_end_byte;
  endfunction
  localparam logic [63:0][31:0] Residues = residues();

  // Registers are numbered by their stage. Those that describe a frame hold until its last beat.
  logic [Latency-1:1] valid_q, last_q;
  logic [3:1] bad_fcs_q;
  logic [Latency-1:3] has_info_q;  // the beat holds headers, or is the last
  word_t data1_q, data2_q, data3_q, data4_q;
  keep_t keep1_q;
  beat_index_t index_q, index1_q, index2_q, index3_q;  // of the beat in its frame
  logic [15:0] length2_q, length3_q, ethertype2_q, ipv4_length2_q, ipv6_length2_q;
  logic vlan2_q, vlan3_q, ipv4_3_q, ipv6_3_q, control3_q;  // control: a MAC control frame
  logic [16:0] ip_end3_q, ip_end4_q, ip_end5_q;  // the offset of the byte after the IP packet
  logic [895:0] headers3_q;  // the frame's first 112 bytes; byte n is [895-8*n-:8]
  icrc_place_t place4_q;
  arrival_t arrival4_q, arrival5_q, arrival6_q, arrival7_q;
  logic [15:0] udp_port4_q;
  logic [1:0] pad4_q;  // the BTH's pad count
  logic from_first_host4_q, is_ip4_q, control4_q, past_longest4_q;
  logic [7:0] overhead5_q;  // the bytes of headers, pad and ICRC
  logic [5:0] end_byte6_q;  // where the IP packet ends in its beat
  logic is_management6_q;  // a CM packet, which the host needs whole
  crc_t residue7_q, crc;
  logic data_busy;

  icrc_sum u_icrc (.clk_i, .valid_i(valid_q[4]), .data_i(data4_q), .place_i(place4_q), .crc_o(crc));

  delay_line #(.T(word_t), .Cycles(Latency - 4)) u_data (
    .clk_i, .rst_i, .valid_i(valid_q[4] && !past_longest4_q), .data_i(data4_q), .valid_o, .data_o,
    .busy_o(data_busy)
  );

  task automatic read_headers();
    // `ip` and `udp` each start at that header, with its first bit highest. So ip[703-n] is bit n
    // of the IP header. The BTH follows the 64 bits of the UDP header, so udp[319-n] is bit n of
    // the BTH, and udp[223:0] is the 28 bytes after it.
    logic [703:0] ip = vlan3_q ? headers3_q[895-8*18-:704] : headers3_q[895-8*14-:704];
    logic [383:0] udp = ipv6_3_q ? ip[703-8*40-:384] : ip[703-8*20-:384];
    // Accept only UDP. IPv4 must have no options (first byte 0x45), and must not be a fragment
    // (bits 50 to 63, the MF flag and the offset, are zero).
    logic udp_in_ipv4 = ipv4_3_q && ip[703-:8] == 8'h45 && ip[703-50-:14] == '0 && ip[703-72-:8] == ProtocolUdp;
    logic udp_in_ipv6 = ipv6_3_q && ip[703-:4] == 4'd6 && ip[703-48-:8] == ProtocolUdp;
    logic [7:0] traffic_class = ipv6_3_q ? ip[703-4-:8] : ipv4_3_q ? ip[703-8-:8] : '0;
    logic giant = length3_q > 16'(LongestFrame);
    mac_t source = headers3_q[847-:48];
    arrival_t arrival = '0;
    arrival.for_us = headers3_q[895-:48] == mac_i;
    {arrival.giant, arrival.well_formed} =
        {giant, !giant && length3_q >= 16'(ShortestFrame) && !bad_fcs_q[3]};
    // Bytes 14 and 15 are the MAC control opcode.
    arrival.pause = control3_q && !vlan3_q && headers3_q[895-:48] == PauseMac && headers3_q[783-:16] inside {PauseAll, PauseByPriority};
    arrival.forward_info = '{to_first_host: source == intake_i.second_host, has_vlan: vlan3_q, ipv6: ipv6_3_q,
                        ecn_capable: traffic_class[1:0] != '0, pause_priority: traffic_class[7:5]};
    {arrival.record.received, arrival.record.bad_fcs, arrival.record.length} =
        {1'b1, bad_fcs_q[3], length3_q};
    {arrival.record.roce, arrival.record.traffic_class} = {udp_in_ipv4 || udp_in_ipv6, traffic_class};
    {arrival.record.opcode, arrival.record.destination_qp} = {udp[319-:8], udp[319-40-:24]};
    {arrival.record.ack_request, arrival.record.psn} = {udp[319-64], udp[319-72-:24]};
    {arrival.record.aeth_or_imm, arrival.record.tail} = udp[223:0];
    arrival4_q <= arrival;
    {udp_port4_q, pad4_q, ip_end4_q} <= {udp[383-16-:16], udp[319-10-:2], ip_end3_q};
    {from_first_host4_q, is_ip4_q, control4_q} <=
        {source == intake_i.first_host, ipv4_3_q || ipv6_3_q, control3_q};
  endtask

  task automatic read_pause();
    // One opcode bit tells PFC from a global pause. PFC has its priorities in byte 17 and their
    // quanta from byte 18; a global pause has one duration, in bytes 16 and 17.
    logic by_priority = headers3_q[783-7];
    pause_o.at <= now_i - 3;  // the beat is in stage 3
    pause_o.priorities <= by_priority ? headers3_q[759-:8] : '1;
    for (int i = 0; i < 8; i++) pause_o.quanta[i] <= by_priority ? headers3_q[751-16*i-:16] : headers3_q[767-:16];
  endtask

  // In hairpin mode, frames leave by the port they came in on, and only the IP frames that the two
  // configured hosts send to this port are forwarded. Otherwise everything is forwarded except
  // frames to this port and MAC control.
  function automatic logic is_forwarded();
    logic from_a_host = from_first_host4_q || arrival4_q.forward_info.to_first_host;
    return intake_i.enabled && arrival4_q.well_formed &&
           (intake_i.hairpin ? arrival4_q.for_us && from_a_host && is_ip4_q : !arrival4_q.for_us && !control4_q);
  endfunction

  assign pause_valid_o = valid_q[4] && last_q[4] && arrival4_q.pause && arrival4_q.well_formed;

  always_ff @(posedge clk_i) begin
    if (has_info_q[7]) begin
      automatic logic bad_icrc = arrival7_q.record.roce && crc != residue7_q;
      arrival_o <= arrival7_q;
      arrival_o.record.at <= now_i - stamp_t'(Latency) + 1;  // the beat is in stage 7
      arrival_o.record.bad_icrc <= bad_icrc;
      arrival_o.for_us <= arrival7_q.for_us && !bad_icrc;
    end
    if (has_info_q[6]) begin
      automatic packet_e packet = arrival6_q.record.roce && !is_management6_q ? arrival6_q.record.packet : PacketOther;
      arrival7_q <= arrival6_q;
      arrival7_q.record.packet <= packet;
      arrival7_q.record.has_tail <= arrival6_q.record.has_tail && !(packet inside {PacketOther, PacketCnp});
      arrival7_q.for_us <= arrival6_q.for_us && packet != PacketOther && arrival6_q.well_formed && !arrival6_q.record.forwarded;
      residue7_q <= Residues[end_byte6_q];
    end
    if (has_info_q[5]) begin
      arrival6_q <= arrival5_q;
      arrival6_q.record.payload_bytes <= 16'(ip_end5_q - 17'(overhead5_q));
      arrival6_q.record.roce <= arrival5_q.record.roce && ip_end5_q >= 17'(overhead5_q);
      end_byte6_q <= ip_end5_q[5:0];
      is_management6_q <= arrival5_q.record.opcode == OpcodeDatagram && arrival5_q.record.destination_qp == ManagementQp;
    end
    if (has_info_q[4]) begin
      // The extended transport headers, in words of four bytes.
      automatic logic [2:0] words = extension_words(arrival4_q.record.opcode);
      automatic logic [6:0] payload_at = bth_end(place4_q.has_vlan, place4_q.ipv6) + {2'd0, words, 2'd0};
      arrival5_q <= arrival4_q;
      arrival5_q.record.roce <= arrival4_q.record.roce && udp_port4_q == RoceUdpPort &&
                                ip_end4_q <= 17'(arrival4_q.record.length);
      arrival5_q.record.packet <= packet_kind_of(arrival4_q.record.opcode, arrival4_q.record.aeth_or_imm[31:24]);
      arrival5_q.record.has_tail <= words > 1;
      arrival5_q.record.forwarded <= is_forwarded();
      arrival5_q.payload_at <= payload_at;
      arrival5_q.payload_end <= ip_end4_q - 17'({1'b1, pad4_q});  // 4 bytes of ICRC + pad
      // The headers, plus 4 bytes of ICRC and the pad.
      overhead5_q <= 8'(payload_at) + {6'd1, pad4_q};
      ip_end5_q <= ip_end4_q;
    end
    if (has_info_q[3]) read_headers();
    if (has_info_q[3] && control3_q) read_pause();
    has_info_q <= {has_info_q[Latency-2:3], valid_q[2] && (last_q[2] || index2_q <= 1)};
    if (valid_q[3]) begin
      data4_q <= data3_q;
      past_longest4_q <= !last_q[3] && index3_q > beat_index_t'(LongestFrame / 64);
      place4_q <= '{first: index3_q == 0, second: index3_q == 1, has_vlan: vlan3_q, ipv6: ipv6_3_q,
                    covered: fill_of(ip_end3_q, index3_q)};
    end
    if (valid_q[2]) begin
      data3_q <= data2_q;
      {index3_q, length3_q} <= {index2_q, length2_q};
      if (index2_q == 0) begin
        for (int i = 0; i < 4; i++) headers3_q[895-128*i-:128] <= swap_bytes(data2_q[128*i+:128]);
        control3_q <= ethertype2_q == TypeMacControl;
        {vlan3_q, ipv4_3_q, ipv6_3_q} <=
            {vlan2_q, ethertype2_q == TypeIpv4, ethertype2_q == TypeIpv6};
        // The two IP EtherTypes differ in their top bit. For any other type the result is unused.
        // Add the Ethernet header (14 or 18 bytes), and for IPv6 the 40 that its length omits.
        ip_end3_q <= {1'b0, ethertype2_q[15] ? ipv6_length2_q : ipv4_length2_q} +
                     (ethertype2_q[15] ? (vlan2_q ? 58 : 54) : (vlan2_q ? 18 : 14));
      end
      if (index2_q == 1) for (int i = 0; i < 3; i++) headers3_q[383-128*i-:128] <= swap_bytes(data2_q[128*i+:128]);
    end
    if (valid_q[1]) begin
      data2_q <= data1_q;
      index2_q <= index1_q;
      length2_q <= {1'b0, index1_q, 6'd0} + 16'(bytes_kept(keep1_q));
      // Read the EtherType and both versions' IP length fields. A VLAN tag moves each by 4 bytes.
      if (index1_q == 0) begin
        automatic logic has_vlan = field_at(data1_q, 12) == TypeVlan;
        vlan2_q <= has_vlan;
        ethertype2_q <= has_vlan ? field_at(data1_q, 16) : field_at(data1_q, 12);
        ipv4_length2_q <= has_vlan ? field_at(data1_q, 20) : field_at(data1_q, 16);
        ipv6_length2_q <= has_vlan ? field_at(data1_q, 22) : field_at(data1_q, 18);
      end
    end
    if (valid_i) begin
      data1_q <= beat_i.data;
      keep1_q <= beat_i.keep;
      index1_q <= index_q;
      // A giant's length saturates.
      index_q <= beat_i.last ? '0 : index_q + beat_index_t'(index_q != '1);
    end
    {last_o, last_q} <= {last_q, beat_i.last};
    bad_fcs_q <= {bad_fcs_q[2:1], bad_fcs_i};
    valid_q <= {valid_q[Latency-2:1], valid_i};
    if (rst_i) {valid_q, has_info_q, index_q} <= '0;
  end

  // Counts a beat's valid bytes. `keep` is a run of ones from bit 0, so the count is the index of
  // its lowest zero, or 64 if it has none.
  function automatic fill_t bytes_kept(keep_t keep);
    logic [64:0] first_unused = {keep, 1'b1} & ~{1'b0, keep};
    return {first_unused[64], index_of_bit(first_unused[63:0])};
  endfunction

  assign busy_o = valid_q != '0 || data_busy;
endmodule
