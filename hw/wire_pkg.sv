// The MAC's bus format, and the RoCEv2 constants and functions that the stages share.
package wire_pkg;
  import layout_pkg::*;

  // A beat's first byte is its lowest, as on AXI-Stream.
  typedef logic [511:0] word_t;
  typedef logic [63:0] keep_t;
  typedef logic [6:0] fill_t;  // a count of bytes in one beat, from 0 to 64
  typedef logic [8:0] beat_index_t;

  typedef struct packed {
    logic  last;
    keep_t keep;
    word_t data;
  } beat_t;

  localparam logic [7:0] OpcodeReadRequest = 8'h0c;
  localparam logic [7:0] OpcodeReadFirst = 8'h0d;
  localparam logic [7:0] OpcodeReadMiddle = 8'h0e;
  localparam logic [7:0] OpcodeReadLast = 8'h0f;
  localparam logic [7:0] OpcodeReadOnly = 8'h10;
  localparam logic [7:0] OpcodeAcknowledge = 8'h11;
  localparam logic [7:0] OpcodeDatagram = 8'h64;
  localparam logic [7:0] OpcodeDatagramImmediate = 8'h65;
  localparam logic [7:0] OpcodeCnp = 8'h81;
  localparam logic [7:0] SyndromeAck = 8'h1f;
  localparam logic [7:0] SyndromeSequenceNak = 8'h60;
  localparam logic [15:0] RoceUdpPort = 16'd4791;
  localparam logic [15:0] TypeIpv4 = 16'h0800;
  localparam logic [15:0] TypeIpv6 = 16'h86dd;
  localparam logic [15:0] TypeVlan = 16'h8100;
  localparam logic [15:0] TypeMacControl = 16'h8808;
  localparam logic [7:0] ProtocolUdp = 8'd17;

  // Sets of RC opcodes, as masks with a bit for each of the 32.
  localparam logic [31:0] DataOpcodes = 32'h00c00fff;  // of a SEND or a WRITE
  localparam logic [31:0] RequestOpcodes = 32'h00181000;  // READ requests and atomics
  localparam logic [31:0] ResponseOpcodes = 32'h0005e000;  // READ responses and atomic ACKs
  localparam logic [31:0] EndingOpcodes = 32'h00d81f3c;  // the last or only packet of a request

  function automatic logic is_one_of(logic [7:0] opcode, logic [31:0] opcodes);
    return opcode[7:5] == '0 && opcodes[opcode[4:0]];
  endfunction

  // Whether an opcode is a UC SEND or WRITE (0x20 to 0x2b), or a UD SEND.
  function automatic logic is_unreliable(logic [7:0] opcode);
    return opcode[7:4] == 4'h2 ? opcode[3:2] != 2'b11 : opcode inside {OpcodeDatagram, OpcodeDatagramImmediate};
  endfunction

  function automatic packet_e packet_kind_of(logic [7:0] opcode, logic [7:0] syndrome);
    if (is_one_of(opcode, DataOpcodes) || is_unreliable(opcode)) return PacketData;
    if (is_one_of(opcode, RequestOpcodes)) return PacketRequest;
    if (is_one_of(opcode, ResponseOpcodes)) return PacketResponse;
    if (opcode == OpcodeCnp) return PacketCnp;
    if (opcode != OpcodeAcknowledge) return PacketOther;
    // An ACK's syndrome has its top three bits zero. The other five are a credit count.
    return (syndrome & ~SyndromeAck) == '0 ? PacketAck : PacketNak;
  endfunction

  // The length of the extended headers between the BTH and the payload, in words of four bytes.
  function automatic logic [2:0] extension_words(logic [7:0] opcode);
    unique case (opcode)
      // An AETH, immediate data or an IETH.
      8'h03, 8'h05, 8'h09, 8'h0d, 8'h0f, 8'h10, 8'h11, 8'h16, 8'h17, 8'h23, 8'h25, 8'h29: return 1;
      OpcodeDatagram: return 2;  // a DETH
      8'h12, OpcodeDatagramImmediate: return 3;  // AETH and AtomicAckETH, or DETH and immediate
      8'h06, 8'h0a, 8'h0c, 8'h26, 8'h2a, OpcodeCnp: return 4;  // a RETH, or a CNP's padding
      8'h0b, 8'h2b: return 5;  // a RETH and immediate data
      8'h13, 8'h14: return 7;  // an AtomicETH
      default: return 0;
    endcase
  endfunction

  // Whether PSN `first` comes after `second`, allowing for wrap-around.
  function automatic logic is_ahead(psn_t first, psn_t second);
    // The sign bit of the 24-bit difference.
    return 1'(psn_t'(second - first) >> 23);
  endfunction

  // The bytes from a frame's start to the end of its BTH: Ethernet 14, a VLAN tag 4, IPv4 20 or
  // IPv6 40, UDP 8 and the BTH 12.
  function automatic logic [6:0] bth_end(logic has_vlan, logic ipv6);
    return ipv6 ? (has_vlan ? 78 : 74) : (has_vlan ? 58 : 54);
  endfunction

  // The big-endian 16-bit field at byte `offset` of a beat.
  function automatic logic [15:0] field_at(word_t data, int offset);
    return {data[8*offset+:8], data[8*offset+8+:8]};
  endfunction

  // How many of a frame's first `limit` bytes fall in beat `index`.
  function automatic fill_t fill_of(logic [16:0] limit, beat_index_t index);
    if (11'(index) < limit[16:6]) return 64;
    return 11'(index) == limit[16:6] ? {1'b0, limit[5:0]} : '0;
  endfunction

  // The number of a frame's beats after its first.
  function automatic logic [7:0] later_beats(bytes_t length);
    return 8'(bytes_t'(length - 1'b1) >> 6);
  endfunction

  // The byte mask that selects a beat's first `fill` bytes.
  function automatic keep_t keep_of(fill_t fill);
    return fill[6] ? '1 : ~({64{1'b1}} << fill[5:0]);
  endfunction

  // The index of the set bit in a one-hot vector, or zero if none is set.
  function automatic logic [5:0] index_of_bit(logic [63:0] bits);
    return {|(bits & 64'hffffffff00000000), |(bits & {2{32'hffff0000}}), |(bits & {4{16'hff00}}),
            |(bits & {8{8'hf0}}), |(bits & {16{4'hc}}), |(bits & {32{2'b10}})};
  endfunction

  // Expands a byte mask into a bit mask.
  function automatic word_t mask_of(keep_t keep);
    word_t mask;
    for (int i = 0; i < 16; i++) begin
      mask[32*i+:32] = {{8{keep[4*i+3]}}, {8{keep[4*i+2]}}, {8{keep[4*i+1]}}, {8{keep[4*i]}}};
    end
    return mask;
  endfunction

  // Converts between bus and network byte order. The streaming operator would do this, but Verilator
  // runs it bit by bit.
  function automatic logic [127:0] swap_bytes(logic [127:0] bytes);
    logic [127:0] swapped;
    for (int i = 0; i < 4; i++) begin
      swapped[32*(3-i)+:32] = {bytes[32*i+:8], bytes[32*i+8+:8], bytes[32*i+16+:8], bytes[32*i+24+:8]};
    end
    return swapped;
  endfunction

  // The test pattern: payload word i is {pattern, i}, big-endian, where `pattern` encodes the PSN and
  // QP.
  typedef logic [21:0] pattern_t;

  function automatic pattern_t pattern_of(psn_t psn, logic [23:0] qp);
    return pattern_t'(psn ^ (qp << 10));
  endfunction

  // One beat of the test pattern. A payload always starts two bytes into a 32-bit lane, so every
  // lane holds the end of one word and the start of the next. `first_word` is the index of the word
  // that ends in the lowest lane.
  function automatic word_t pattern_beat(pattern_t pattern, logic [9:0] first_word);
    word_t beat;
    for (int lane = 0; lane < 16; lane++) begin
      logic [9:0] word = first_word + 10'(lane);
      // From the lane's lowest byte: the last two bytes of {pattern, word}, and then the first two
      // of the next word, which hold only pattern bits.
      beat[32*lane+:32] = {pattern[13:6], pattern[21:14], word[7:0], pattern[5:0], word[9:8]};
    end
    return beat;
  endfunction

endpackage
