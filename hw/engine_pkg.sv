// What the engine's stages share.
package engine_pkg;
  import layout_pkg::*;

  // A beat's first byte is its lowest, as on AXI-Stream.
  typedef logic [511:0] word_t;
  typedef logic [63:0] keep_t;
  typedef logic [6:0] fill_t;  // 0 to 64 bytes of a beat
  typedef logic [8:0] beat_index_t;

  typedef struct packed {
    logic  last;
    keep_t keep;
    word_t data;
  } beat_t;

  // A frame is released to the transmit pipeline, and a train is stepped, this many cycles before
  // the frame is to leave. Each covers the stages that follow it, with a little to spare.
  localparam int unsigned ArbiterLead = 28;
  localparam int unsigned TrainLead = ArbiterLead + 34;

  // For idle skipping: whether a part has work in hand, and if not, the first cycle when it may.
  typedef struct packed {
    logic   busy;
    stamp_t wake;
  } activity_t;

  function automatic activity_t busy_if(logic busy);
    return '{busy: busy, wake: '1};
  endfunction

  function automatic activity_t either(activity_t first, activity_t second);
    return '{busy: first.busy || second.busy, wake: first.wake < second.wake ? first.wake : second.wake};
  endfunction

  // Awake early enough for a registered comparison of `at` with the time `lead` cycles ahead.
  function automatic activity_t waiting_for(logic valid, stamp_t at, int unsigned lead);
    stamp_t early = stamp_t'(lead) + 4;
    return '{busy: 1'b0, wake: !valid ? '1 : at > early ? at - early : '0};
  endfunction

  // After reset, every table's entries are visited once.
  typedef struct packed {
    logic        active;
    connection_t index;
  } sweep_t;

  // A frame to send. A raw one has only a time and a length.
  typedef struct packed {
    logic        raw;
    logic        ack_request;
    connection_t connection;
    bytes_t      bytes;  // of payload, or of the raw frame
    stamp_t      at;
    logic [7:0]  opcode;
    psn_t        psn;
    wide_t       extension;
  } request_t;

  // An ACK, a NAK or a CNP that waits for its time.
  typedef struct packed {
    stamp_t      at;
    connection_t connection;
    psn_t        psn;
    logic [23:0] msn;
  } answer_t;

  // An ACK or a sequence NAK that has arrived for a connection's train.
  typedef struct packed {
    logic        nak;
    connection_t connection;
    psn_t        next_psn;  // the first that it does not cover
    stamp_t      at;
  } feedback_t;

  // A NAK for the packet `back` packets before the one that `from` names.
  typedef struct packed {
    change_t   from;
    position_t back;
    position_t last_position;
  } rewind_t;

  // A frame with its headers built. Offsets count bytes from the frame's start.
  typedef struct packed {
    logic [21:0]  pattern;
    logic         has_vlan;
    logic         ipv6;
    logic [6:0]   payload_at;
    bytes_t       payload_end;
    bytes_t       icrc_at;
    record_t      record;  // its time is when it is to leave
    logic [767:0] header;
  } plan_t;

  // A beat on its way through the ICRC, and where it lies in its frame.
  typedef struct packed {
    logic  first;
    logic  second;
    logic  has_vlan;
    logic  ipv6;
    fill_t covered;  // how many of its bytes lie before the end of what is summed
  } icrc_place_t;

  // A received frame's record, while the stages fill it in.
  typedef struct packed {
    logic    lost;  // there is no room to record it
    logic    for_us;  // intact, to this port's MAC, and of a reliable connection or a CNP
    record_t record;
  } arrival_t;

  typedef struct packed {
    logic [63:0] base;
    logic [31:0] mask;
    logic [31:0] host_index;
  } ring_t;

  typedef logic [47:0] count_t;
  typedef count_t [CounterCount-1:0] counters_t;

  localparam logic [7:0] OpcodeAcknowledge = 8'h11;
  localparam logic [7:0] OpcodeCnp = 8'h81;
  localparam logic [7:0] SyndromeAck = 8'h1f;
  localparam logic [7:0] SyndromeSequenceNak = 8'h60;
  localparam logic [15:0] RoceUdpPort = 16'd4791;
  localparam logic [15:0] TypeIpv4 = 16'h0800;
  localparam logic [15:0] TypeIpv6 = 16'h86dd;
  localparam logic [15:0] TypeVlan = 16'h8100;
  localparam logic [7:0] ProtocolUdp = 8'd17;

  // Of a reliable connection, or a CNP.
  function automatic logic is_connected(logic [7:0] opcode);
    return opcode inside {[8'h01 : 8'h14], 8'h00, 8'h16, 8'h17, OpcodeCnp};
  endfunction

  // A packet of a SEND or a WRITE.
  function automatic logic is_data(logic [7:0] opcode);
    return opcode inside {[8'h01 : 8'h0b], 8'h00, 8'h16, 8'h17};
  endfunction

  function automatic logic ends_message(logic [7:0] opcode);
    return opcode inside {[8'h02 : 8'h05], [8'h08 : 8'h0b], 8'h16, 8'h17};
  endfunction

  // What lies between the BTH and the payload.
  function automatic logic [6:0] extension_bytes(logic [7:0] opcode);
    unique case (opcode)
      8'h03, 8'h05, 8'h09, 8'h0d, 8'h0f, 8'h10, 8'h11, 8'h16, 8'h17: return 4;
      8'h12: return 12;
      8'h06, 8'h0a, 8'h0c, OpcodeCnp: return 16;
      8'h0b: return 20;
      8'h13, 8'h14: return 28;
      default: return 0;
    endcase
  endfunction

  function automatic packet_e packet_of(logic [7:0] opcode, logic [7:0] syndrome);
    if (is_data(opcode)) return PacketData;
    if (opcode == OpcodeCnp) return PacketCnp;
    if (opcode != OpcodeAcknowledge) return PacketOther;
    return syndrome <= SyndromeAck ? PacketAck : PacketNak;
  endfunction

  // In the PSN's wrapping order.
  function automatic logic is_ahead(psn_t first, psn_t second);
    return signed'(psn_t'(second - first)) < 0;
  endfunction

  // The bytes from a frame's start to the end of its BTH.
  function automatic logic [6:0] bth_end(logic has_vlan, logic ipv6);
    return ipv6 ? (has_vlan ? 78 : 74) : (has_vlan ? 58 : 54);
  endfunction

  // How many of a frame's first `limit` bytes fall in beat `index`.
  function automatic fill_t fill_of(logic [16:0] limit, beat_index_t index);
    if (11'(index) < limit[16:6]) return 64;
    return 11'(index) == limit[16:6] ? {1'b0, limit[5:0]} : '0;
  endfunction

  function automatic keep_t keep_of(fill_t fill);
    return fill[6] ? '1 : ~({64{1'b1}} << fill[5:0]);
  endfunction

  // Each bit of `keep`, eight times.
  function automatic word_t mask_of(keep_t keep);
    word_t mask;
    for (int i = 0; i < 16; i++) begin
      mask[32*i+:32] = {{8{keep[4*i+3]}}, {8{keep[4*i+2]}}, {8{keep[4*i+1]}}, {8{keep[4*i]}}};
    end
    return mask;
  endfunction

  // Between the bus's byte order and the network's. Verilator runs the streaming operator bit by bit.
  function automatic logic [255:0] swap_bytes(logic [255:0] bytes);
    logic [255:0] swapped;
    for (int i = 0; i < 8; i++) begin
      swapped[32*(7-i)+:32] = {bytes[32*i+:8], bytes[32*i+8+:8], bytes[32*i+16+:8], bytes[32*i+24+:8]};
    end
    return swapped;
  endfunction

endpackage
