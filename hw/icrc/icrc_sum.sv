// The CRC register over the part of a frame that the ICRC covers, with the rest of the last beat taken
// as zeros. One beat a cycle; three cycles of latency. A beat with no covered bytes changes nothing.
//
// The ICRC starts from all ones and first covers eight 0xff bytes. That equals starting from zero and
// covering any number of zeros and then four 0xff bytes. So the Ethernet header can simply be masked,
// and the data need not be shifted.
module icrc_sum import wire_pkg::*, engine_pkg::*, crc_pkg::*; (
  input  logic        clk_i,

  input  logic        valid_i,
  input  word_t       data_i,
  input  icrc_place_t place_i,
  output crc_t        crc_o
);
  // The bytes of the first two beats that the ICRC treats as ones.
  function automatic logic [127:0] variant_bytes(logic has_vlan, logic ipv6);
    // Each mask has a bit for each byte, the first byte lowest. Transport starts at the UDP header,
    // and marks its checksum (bytes 6 and 7) and the BTH's byte with FECN and BECN (12). Ipv4 and
    // Ipv6 are the four 0xff bytes, the IP header, and then Transport. In IPv4 they mark the
    // traffic class (1), TTL (8) and checksum (10 and 11); in IPv6 the traffic class and flow label
    // (1 to 3) and hop limit (7). The 0xff bytes replace the Ethernet header's last four, so the
    // masks start at byte 10 of the frame, or 14 with a VLAN tag.
    localparam logic [127:0] Transport = 128'h10c0;
    localparam logic [127:0] Ipv4 = {Transport[103:0], 20'h00d02, 4'hf};
    localparam logic [127:0] Ipv6 = {Transport[83:0], 40'h8e, 4'hf};
    return ipv6 ? (has_vlan ? Ipv6 << 14 : Ipv6 << 10) : (has_vlan ? Ipv4 << 14 : Ipv4 << 10);
  endfunction

  logic valid_q, first_q;
  word_t masked_q;

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i && place_i.covered != 0;
    first_q <= place_i.first;
    if (valid_i) begin
      automatic logic [127:0] ones = variant_bytes(place_i.has_vlan, place_i.ipv6);
      automatic keep_t covered = keep_of(place_i.covered);
      automatic word_t data = data_i;
      if (place_i.first) begin
        covered &= ~keep_of(place_i.has_vlan ? 14 : 10);
        data |= mask_of(ones[63:0]);
        // IPv6's class begins in the middle of a byte.
        if (place_i.ipv6 && place_i.has_vlan) data[8*18+:4] = '1;
        if (place_i.ipv6 && !place_i.has_vlan) data[8*14+:4] = '1;
      end
      if (place_i.second) data |= mask_of(ones[127:64]);
      masked_q <= data & mask_of(covered);
    end
  end

  beat_crc u_crc (.clk_i, .valid_i(valid_q), .first_i(first_q), .data_i(masked_q), .crc_o);
endmodule
