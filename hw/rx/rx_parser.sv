// Stamps, parses and checks every frame from the MAC. It never stalls, whatever arrives.
// One beat a cycle, and a frame may follow another at once; eight cycles of latency. A frame's
// arrival comes out with its last beat.
module rx_parser import layout_pkg::*, engine_pkg::*, crc_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,
  input  stamp_t   now_i,
  input  mac_t     mac_i,

  input  logic     valid_i,
  input  beat_t    beat_i,
  input  logic     bad_fcs_i,

  output logic     valid_o,
  output word_t    data_o,
  output logic     last_o,
  output arrival_t arrival_o,
  output logic     busy_o
);
  localparam int unsigned Latency = 8;

  // What the register holds after a good ICRC and the zeros that fill its beat, by the IP packet's
  // end in that beat.
  function automatic logic [63:0][31:0] residues();
    logic [63:0][31:0] table_of = '0;
    crc_t crc = Residue;
    for (int zeros = 0; zeros < 64; zeros++) begin
      table_of[(64-zeros)%64] = crc;
      crc = after_zeros(crc, 8);
    end
    return table_of;
  endfunction
  localparam logic [63:0][31:0] Residues = residues();

  function automatic logic [15:0] field_at(word_t data, int offset);
    return {data[8*offset+:8], data[8*offset+8+:8]};
  endfunction

  // Registers are numbered by their stage. Those that describe a frame hold until its last beat.
  logic [Latency-1:1] valid_q, last_q;
  logic [3:1] bad_q;
  logic [Latency-1:3] ends;
  word_t data1_q, data2_q, data3_q, data4_q;
  keep_t keep1_q;
  beat_index_t index_q, index1_q, index2_q, index3_q;
  logic [15:0] length2_q, length3_q, type2_q, ipv4_length2_q, ipv6_length2_q;
  logic vlan2_q, vlan3_q, ipv4_3_q, ipv6_3_q;
  logic [16:0] ip_end3_q, ip_end4_q, ip_end5_q;
  logic [767:0] head3_q;  // the first byte highest
  icrc_place_t place4_q;
  arrival_t arrival4_q, arrival5_q, arrival6_q, arrival7_q;
  logic [15:0] udp_port4_q;
  logic [1:0] pad4_q;
  logic [7:0] overhead5_q;
  logic [5:0] end_byte6_q;
  crc_t residue7_q, crc;
  logic data_busy;

  assign ends = valid_q[Latency-1:3] & last_q[Latency-1:3];

  icrc_sum u_icrc (.clk_i, .valid_i(valid_q[4]), .data_i(data4_q), .place_i(place4_q), .crc_o(crc));

  delay_line #(.T(word_t), .Cycles(Latency - 4)) u_data (
    .clk_i, .rst_i, .valid_i(valid_q[4]), .data_i(data4_q), .valid_o, .data_o, .busy_o(data_busy)
  );

  task automatic read_headers();
    logic [607:0] ip = vlan3_q ? head3_q[767-8*18-:608] : head3_q[767-8*14-:608];
    logic [287:0] udp = ipv6_3_q ? ip[607-8*40-:288] : ip[607-8*20-:288];
    // Version and header length, no fragment, and the protocol.
    logic udp_in_ipv4 = ipv4_3_q && ip[607-:8] == 8'h45 && ip[607-50-:14] == '0 && ip[607-72-:8] == ProtocolUdp;
    logic udp_in_ipv6 = ipv6_3_q && ip[607-:4] == 4'd6 && ip[607-48-:8] == ProtocolUdp;
    arrival4_q <= '0;
    arrival4_q.for_us <= head3_q[767-:48] == mac_i;
    arrival4_q.record.received <= 1'b1;
    arrival4_q.record.bad_fcs <= bad_q[3];
    arrival4_q.record.length <= length3_q;
    arrival4_q.record.roce <= udp_in_ipv4 || udp_in_ipv6;
    arrival4_q.record.traffic_class <= ipv6_3_q ? ip[607-4-:8] : ip[607-8-:8];
    udp_port4_q <= udp[287-16-:16];
    arrival4_q.record.opcode <= udp[223-:8];
    pad4_q <= udp[223-10-:2];
    arrival4_q.record.destination_qp <= udp[223-40-:24];
    arrival4_q.record.ack_request <= udp[223-64];
    arrival4_q.record.psn <= udp[223-72-:24];
    arrival4_q.record.extension <= udp[127:0];
    ip_end4_q <= ip_end3_q;
  endtask

  always_ff @(posedge clk_i) begin
    if (ends[7]) begin
      automatic logic bad_icrc = arrival7_q.record.roce && crc != residue7_q;
      arrival_o <= arrival7_q;
      arrival_o.record.at <= now_i - stamp_t'(Latency) + 1;
      arrival_o.record.bad_icrc <= bad_icrc;
      arrival_o.for_us <= arrival7_q.for_us && !bad_icrc;
    end
    if (ends[6]) begin
      arrival7_q <= arrival6_q;
      arrival7_q.for_us <= arrival6_q.for_us && arrival6_q.record.roce && !arrival6_q.record.bad_fcs &&
                           is_connected(arrival6_q.record.opcode);
      residue7_q <= Residues[end_byte6_q];
    end
    if (ends[5]) begin
      arrival6_q <= arrival5_q;
      arrival6_q.record.payload_bytes <= 16'(ip_end5_q - 17'(overhead5_q));
      arrival6_q.record.roce <= arrival5_q.record.roce && ip_end5_q >= 17'(overhead5_q);
      end_byte6_q <= ip_end5_q[5:0];
    end
    if (ends[4]) begin
      arrival5_q <= arrival4_q;
      arrival5_q.record.roce <= arrival4_q.record.roce && udp_port4_q == RoceUdpPort &&
                                ip_end4_q <= 17'(arrival4_q.record.length);
      overhead5_q <= 8'(bth_end(place4_q.has_vlan, place4_q.ipv6)) +
                     8'(extension_bytes(arrival4_q.record.opcode)) + {6'd1, pad4_q};  // and the ICRC's 4
      ip_end5_q <= ip_end4_q;
    end
    if (ends[3]) read_headers();
    if (valid_q[3]) begin
      data4_q <= data3_q;
      place4_q <= '{first: index3_q == 0, second: index3_q == 1, has_vlan: vlan3_q, ipv6: ipv6_3_q,
                    covered: fill_of(ip_end3_q, index3_q)};
    end
    if (valid_q[2]) begin
      data3_q <= data2_q;
      {index3_q, length3_q} <= {index2_q, length2_q};
      if (index2_q == 0) begin
        head3_q[767:256] <= {swap_bytes(data2_q[255:0]), swap_bytes(data2_q[511:256])};
        {vlan3_q, ipv4_3_q, ipv6_3_q} <= {vlan2_q, type2_q == TypeIpv4, type2_q == TypeIpv6};
        // The types differ in their top bit, and for any other type the end means nothing.
        ip_end3_q <= {1'b0, type2_q[15] ? ipv6_length2_q : ipv4_length2_q} +
                     (type2_q[15] ? (vlan2_q ? 58 : 54) : (vlan2_q ? 18 : 14));
      end
      if (index2_q == 1) head3_q[255:0] <= swap_bytes(data2_q[255:0]);
    end
    if (valid_q[1]) begin
      data2_q <= data1_q;
      index2_q <= index1_q;
      length2_q <= {1'b0, index1_q, 6'd0} + 16'(bytes_kept(keep1_q));
      if (index1_q == 0) begin
        automatic logic has_vlan = field_at(data1_q, 12) == TypeVlan;
        vlan2_q <= has_vlan;
        type2_q <= has_vlan ? field_at(data1_q, 16) : field_at(data1_q, 12);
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
    bad_q <= {bad_q[2:1], bad_fcs_i};
    valid_q <= {valid_q[Latency-2:1], valid_i};
    if (rst_i) {valid_q, index_q} <= '0;
  end

  // A beat's bytes are contiguous from the lowest, so one bit marks where they end.
  function automatic fill_t bytes_kept(keep_t keep);
    logic [64:0] first_unused = {keep, 1'b1} & ~{1'b0, keep};
    return {first_unused[64], |(first_unused[63:0] & 64'hffffffff00000000), |(first_unused[63:0] & {2{32'hffff0000}}),
            |(first_unused[63:0] & {4{16'hff00}}), |(first_unused[63:0] & {8{8'hf0}}),
            |(first_unused[63:0] & {16{4'hc}}), |(first_unused[63:0] & {32{2'b10}})};
  endfunction

  assign busy_o = valid_q != '0 || data_busy;
endmodule
