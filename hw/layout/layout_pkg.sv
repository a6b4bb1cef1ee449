// Everything that the host and the engine must agree on: registers, commands and records.
// The host's header is generated from this file, which may therefore hold only unsigned constants,
// vectors of up to 64 bits, enumerations with explicit values, and packed structs.
//
// Commands and records are 512-bit words in rings in card memory, with a struct in the lowest bits.
// Times and delays count cycles of the MAC's clock.
package layout_pkg;

  localparam int unsigned Identity = 'h526f4345;  // "RoCE"
  // Raised with every change to this file that an older host or image would misread.
  localparam int unsigned LayoutVersion = 1;

  localparam int unsigned Connections = 4096;
  localparam int unsigned Trains = 1024;
  localparam int unsigned Rules = 64;
  localparam int unsigned Answers = 4096;
  localparam int unsigned Waiting = 512;
  // The binary places of a gap, and of a train's start.
  localparam int unsigned GapFraction = 22;
  localparam int unsigned StartFraction = 8;

  // Registers are 32 bits wide, at these byte offsets.
  localparam int unsigned RegIdentity = 'h00;
  localparam int unsigned RegVersion = 'h04;
  localparam int unsigned RegPorts = 'h08;
  localparam int unsigned RegStatus = 'h0c;  // status_t
  localparam int unsigned RegEnable = 'h10;  // at 0, no command is fetched and no frame is started
  // Reading the time or a counter gives its low half, and latches its high half in RegHighHalf.
  localparam int unsigned RegNow = 'h14;
  localparam int unsigned RegHighHalf = 'h18;

  // Port p's registers start at (p + 1) * PortStride. A ring's base is aligned to 4 KiB, and its
  // mask is its size in words, a power of two from 64, less one. Indices count words and run freely.
  localparam int unsigned PortStride = 'h100;
  localparam int unsigned RegCommandBaseLow = 'h00;
  localparam int unsigned RegCommandBaseHigh = 'h04;
  localparam int unsigned RegCommandMask = 'h08;
  localparam int unsigned RegCommandsWritten = 'h0c;  // by the host: the doorbell
  localparam int unsigned RegCommandsRead = 'h10;
  localparam int unsigned RegRecordBaseLow = 'h20;
  localparam int unsigned RegRecordBaseHigh = 'h24;
  localparam int unsigned RegRecordMask = 'h28;
  localparam int unsigned RegRecordsRead = 'h2c;  // by the host
  localparam int unsigned RegRecordsWritten = 'h30;
  localparam int unsigned RegCounters = 'h40;  // four bytes for each counter_e

  localparam int unsigned CounterCount = 6;
  typedef enum logic [2:0] {
    CountSent = 0,
    CountReceived = 1,
    CountBadFcs = 2,
    CountBadIcrc = 3,
    CountLostRecords = 4,
    CountLostReflexes = 5
  } counter_e;

  typedef struct packed {
    logic bus_error;  // card memory has refused a read or a write
    logic ready;      // the tables have been cleared since reset
  } status_t;

  typedef logic [47:0] stamp_t;
  typedef logic [31:0] delay_t;
  typedef logic [51:0] gap_t;
  typedef logic [47:0] mac_t;
  typedef logic [23:0] psn_t;
  typedef logic [11:0] connection_t;  // the low bits of the port's own QP number
  typedef logic [9:0] slot_t;
  typedef logic [3:0] tag_t;  // tells a slot's train from the one before
  typedef logic [35:0] index_t;  // a packet's place in its train
  typedef logic [22:0] position_t;  // a packet's place in its message
  typedef logic [13:0] bytes_t;

  typedef struct packed {
    logic [63:0] high;
    logic [63:0] low;
  } wide_t;

  typedef enum logic [2:0] {
    CommandSettings = 1,
    CommandConnect = 2,
    CommandTrain = 3,
    CommandChange = 4,
    CommandRaw = 5,
    CommandRule = 6,
    CommandNoRules = 7
  } command_e;

  // A reflex's delay runs from the stamp of its trigger's last beat to its answer's first beat.
  typedef struct packed {
    mac_t       mac;
    delay_t     ack_delay;
    delay_t     nak_delay;
    delay_t     cnp_delay;
    delay_t     cnp_interval;
    delay_t     rewind_delay;
    delay_t     window_delay;
    logic [7:0] cnp_class;
    logic       go_back_0;
    logic       keep_whole_frames;
  } settings_t;

  typedef struct packed {
    settings_t settings;
    command_e  kind;
  } settings_command_t;

  // What a connection's headers are built from. IPv4 addresses are in the lowest bits.
  typedef struct packed {
    mac_t        peer_mac;
    logic        has_vlan;
    logic [15:0] vlan;
    logic        ipv6;
    wide_t       source;
    wide_t       destination;
    logic [15:0] ipv4_sum;  // of the IPv4 header, with class, length and checksum zero
    logic [7:0]  traffic_class;
    logic [15:0] udp_port;
    logic [23:0] peer_qp;
  } route_t;

  // How a connection receives.
  typedef struct packed {
    logic        open;
    logic [11:0] generation;  // the high bits of the port's own QP number
    logic        acknowledge;
    logic        nak_gaps;
    logic        notify_marks;
  } reception_t;

  // Closing a connection leaves its route, for the frames that are still waiting.
  typedef struct packed {
    route_t      route;
    reception_t  reception;
    psn_t        expected_psn;
    connection_t connection;
    command_e    kind;
  } connect_command_t;

  // A message's opcodes are first_opcode and the next two, or first_opcode + 4 for a single packet.
  typedef struct packed {
    tag_t        tag;
    connection_t connection;
    logic [7:0]  first_opcode;
    index_t      packets;
    position_t   last_position;
    logic [2:0]  mtu_shift;  // the MTU is 256 << mtu_shift
    logic [12:0] last_bytes;
    logic [63:0] address;
    logic [31:0] rkey;
    logic [31:0] message_bytes;
    gap_t        first_gap;  // after a message's first packet
    gap_t        middle_gap;
    gap_t        last_gap;
    logic        paced;  // it makes up for lost time
    logic        windowed;
    logic        whole_messages;  // the window holds back only a message's first packet
    psn_t        window;
    logic        ack_last;
    logic [4:0]  ack_shift;  // a PSN with this many low zeros asks for an ACK; past 24, none does
    logic        rewind_on_nak;
  } train_t;

  typedef struct packed {
    train_t      train;
    logic [55:0] start;
    psn_t        first_psn;
    slot_t       slot;
    command_e    kind;
  } train_command_t;

  // A stop, or a rewind to the packet that index, position and psn all name.
  typedef struct packed {
    stamp_t    at;
    slot_t     slot;
    tag_t      tag;
    logic      stop;
    index_t    index;
    position_t position;
    psn_t      psn;
  } change_t;

  typedef struct packed {
    change_t  change;
    command_e kind;
  } change_command_t;

  // The frame follows in whole words, with its first byte lowest.
  typedef struct packed {
    stamp_t   at;
    bytes_t   length;
    command_e kind;
  } raw_command_t;

  typedef enum logic [2:0] {
    PacketData = 0,
    PacketAck = 1,
    PacketNak = 2,
    PacketCnp = 3,
    PacketOther = 4
  } packet_e;

  typedef struct packed {
    packet_e     packet;
    logic        any_connection;
    connection_t connection;
    logic        any_psn;
    psn_t        psn;
    logic [23:0] nth;
    logic        repeats;
    logic        drop;
    logic        mark;
  } rule_t;

  typedef struct packed {
    rule_t      rule;
    logic [5:0] index;
    logic       received;
    command_e   kind;
  } rule_command_t;

  typedef enum logic [1:0] {
    OrderNone = 0,
    OrderExpected = 1,
    OrderDuplicate = 2,
    OrderAhead = 3
  } order_e;

  // One frame. kept_words words of its bytes follow it in the ring.
  typedef struct packed {
    logic        received;
    logic        late;
    logic        dropped;
    logic        marked;
    logic        bad_fcs;
    logic        bad_icrc;
    logic        roce;  // the BTH's fields below are valid
    logic        known;  // connection is valid
    order_e      order;
    connection_t connection;
    logic        ack_request;
    logic [8:0]  kept_words;
    logic [15:0] payload_bytes;
    logic [15:0] length;
    stamp_t      at;  // the cycle of a sent frame's first beat, or of a received frame's last
    logic [31:0] number;  // counts the frames of one direction
    logic [7:0]  traffic_class;
    logic [23:0] destination_qp;
    logic [7:0]  opcode;
    psn_t        psn;
    wide_t       extension;  // the 16 bytes after the BTH, the first highest
  } record_t;

endpackage
