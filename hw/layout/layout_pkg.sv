// Everything that the host and the engine must agree on: registers, commands and records.
// The host's header is generated from this file, which may therefore hold only unsigned constants,
// vectors of up to 64 bits, enumerations with explicit values, and packed structs.
//
// Commands and records are 512-bit words in rings in card memory, with a struct in the lowest bits.
// Times and delays count cycles of the port's MAC clock.
package layout_pkg;

  localparam int unsigned Identity = 'h526f4345;  // "RoCE"
  // Raised with every change to this file that an older host or image would misread.
  localparam int unsigned LayoutVersion = 4;

  localparam int unsigned Connections = 4096;
  localparam int unsigned Trains = 1024;
  localparam int unsigned Rules = 64;
  localparam int unsigned ChanceRules = 8;  // the first of them
  localparam int unsigned Answers = 4096;
  localparam int unsigned Waiting = 512;
  localparam int unsigned HeldFrames = 256;
  localparam int unsigned HeldForwards = 32;
  localparam int unsigned QueueWords = 65536;
  localparam int unsigned ShortestFrame = 60;
  localparam int unsigned LongestFrame = 9596;

  // The store holds the host's bytes. Its first Waiting words are a ring of raw frames, the next two
  // are the frames that pause and resume a peer, and the host shares out the rest.
  localparam int unsigned StoreWords = 2048;
  localparam int unsigned StorePause = 512;

  // The binary places of a gap, of a start, and of a pause quantum.
  localparam int unsigned GapFraction = 22;
  localparam int unsigned StartFraction = 8;
  localparam int unsigned QuantumFraction = 18;

  // From the time at which a forwarded frame is let out of its intake to its first beat, through an
  // empty queue; and what the way to the other port adds.
  localparam int unsigned ForwardCycles = 34;
  localparam int unsigned CrossingCycles = 4;

  // ------------------------------------------------ registers: 32 bits wide, at these byte offsets

  localparam int unsigned RegIdentity = 'h00;
  localparam int unsigned RegVersion = 'h04;
  localparam int unsigned RegPorts = 'h08;
  localparam int unsigned RegStatus = 'h0c;  // status_t
  localparam int unsigned RegEnable = 'h10;  // at 0, no command is fetched and no frame is started
  // A bit for each port; the others are held in reset. Go through 0, which resets the rings too, and
  // only once the engine is disabled and its bus quiet. The ports' time starts from that write.
  localparam int unsigned RegOpen = 'h14;
  // Unless it is written again within this many cycles of the AXI side, RegEnable falls. 0 is never.
  localparam int unsigned RegWatchdog = 'h18;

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
  // A port's statistics are on its own clock. Write a query_t, and read RegReplyHigh until it has
  // the query's serial; the two registers then hold its reply_t.
  localparam int unsigned RegQuery = 'h34;
  localparam int unsigned RegReplyLow = 'h38;
  localparam int unsigned RegReplyHigh = 'h3c;
  // 32 bits of the port's time, from bit TimeShift up, in Gray code.
  localparam int unsigned RegTime = 'h40;
  localparam int unsigned TimeShift = 4;
  // These two outlast RegOpen.
  localparam int unsigned RegLinkControl = 'h44;  // link_control_t
  localparam int unsigned RegLinkStatus = 'h48;  // link_status_t

  typedef struct packed {
    logic        quiet;      // no burst is under way
    logic        expired;    // the watchdog has disabled the engine, since RegOpen was 0
    logic [14:0] ready;      // for each port: its clock runs, and its tables have been cleared
    logic        bus_error;  // card memory has refused a read or a write
  } status_t;

  // Change the others only while `on` is low.
  typedef struct packed {
    logic loopback;  // within the transceivers, which still drive the cable
    logic rs_fec;
    logic on;
  } link_control_t;

  typedef struct packed {
    logic underflowed;  // these two since the port was opened
    logic flapped;
    logic remote_fault;  // the peer does not hear us
    logic aligned;  // we hear the peer
    logic clocked;
  } link_status_t;

  // ------------------------------------------------ statistics

  typedef logic [55:0] count_t;

  localparam int unsigned CounterCount = 25;
  typedef enum logic [4:0] {
    CountSent = 0,
    CountSentBytes = 1,
    CountLate = 2,
    CountReceived = 3,
    CountReceivedBytes = 4,
    CountRunts = 5,
    CountGiants = 6,
    CountBadFcs = 7,
    CountBadIcrc = 8,
    CountBadPayloads = 9,
    CountForeign = 10,
    CountPauses = 11,
    CountMarked = 12,
    CountAcks = 13,
    CountNaks = 14,
    CountCnps = 15,
    CountDuplicates = 16,
    CountAhead = 17,
    CountUntimed = 18,
    CountForwarded = 19,
    CountQueueMarks = 20,
    CountQueueDrops = 21,
    CountLostFrames = 22,
    CountLostReflexes = 23,
    CountLostRecords = 24
  } counter_e;

  // A histogram counts cycles. Values below 2 << BucketBits have a bucket each, and every doubling
  // after that has 1 << BucketBits, up to 2^32.
  localparam int unsigned BucketBits = 4;
  localparam int unsigned Buckets = 464;

  typedef enum logic [1:0] {
    AskCounter = 0,
    AskRoundTrips = 1,
    AskLateness = 2
  } ask_e;

  typedef struct packed {
    logic [7:0] serial;
    ask_e       ask;
    logic [8:0] index;  // of a counter or a bucket
  } query_t;

  typedef struct packed {
    logic [7:0] serial;
    count_t     value;
  } reply_t;

  // ------------------------------------------------ commands

  typedef logic [47:0] stamp_t;
  typedef logic [55:0] start_t;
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
  typedef logic [10:0] address_t;  // of a word in the store
  typedef logic [23:0] depth_t;  // bytes in the queue, with each frame's FCS
  typedef logic [2:0] priority_t;
  typedef logic [2:0] mtu_t;  // the MTU is 256 << this

  typedef struct packed {
    logic [63:0] high;
    logic [63:0] low;
  } wide_t;

  // The 28 bytes after a BTH, the first highest.
  typedef struct packed {
    logic [63:0] first;
    logic [63:0] second;
    logic [63:0] third;
  } tail_t;

  typedef struct packed {
    logic [31:0] head;
    tail_t       tail;
  } extension_t;

  typedef enum logic [3:0] {
    CommandSettings = 1,
    CommandConnect = 2,
    CommandTrain = 3,
    CommandChange = 4,
    CommandRaw = 5,
    CommandRule = 6,
    CommandNoRules = 7,
    CommandPace = 8,
    CommandStore = 9,
    CommandForwarding = 10,
    CommandWait = 11
  } command_e;

  typedef enum logic [2:0] {
    PacketData = 0,
    PacketAck = 1,
    PacketNak = 2,
    PacketCnp = 3,
    PacketRequest = 4,  // a READ or an atomic
    PacketResponse = 5,  // to one of those
    PacketOther = 6
  } packet_e;

  // Which frames have records.
  typedef struct packed {
    logic       unusual;  // those that are damaged, out of order or acted on, of whatever kind
    logic [6:0] packets;  // a bit for each packet_e
  } filter_t;

  // A reflex's delay runs from the stamp of its trigger's last beat to its answer's first beat.
  typedef struct packed {
    mac_t        mac;
    delay_t      ack_delay;
    delay_t      nak_delay;
    delay_t      cnp_delay;
    delay_t      cnp_interval;
    delay_t      read_delay;
    delay_t      rewind_delay;
    delay_t      window_delay;
    delay_t      pause_delay;
    logic [25:0] quantum;
    logic [7:0]  pausable;  // a bit for each priority
    logic [7:0]  cnp_class;
    logic        go_back_0;
    logic        check_payloads;
    logic        keep_whole_frames;
    filter_t     sent_filter;
    filter_t     received_filter;
  } settings_t;

  typedef struct packed {
    settings_t settings;
    command_e  kind;
  } settings_command_t;

  // What a port forwards of the frames that it receives. A hairpin sends those of each of two hosts
  // to the other, from this port; otherwise they go to the other port as they are.
  typedef struct packed {
    logic       enabled;
    logic       hairpin;
    mac_t       first_host;
    mac_t       second_host;
    logic [9:0] delay;
    delay_t     pause_refresh;
  } intake_t;

  // The queue of frames that leave by a port. A depth of all ones is never reached.
  typedef struct packed {
    logic [33:0] per_byte;  // a gap
    depth_t      capacity;
    depth_t      kmin;
    depth_t      kmax;
    logic [25:0] spread;  // (kmax - kmin) / pmax, in units of 16 bytes
    logic        mark_at_enqueue;
    depth_t      xoff;
    depth_t      xon;
  } queue_t;

  typedef struct packed {
    intake_t  intake;
    queue_t   outlet;
    command_e kind;
  } forwarding_command_t;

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
    priority_t   pause_priority;
    mtu_t        mtu;
    logic        acknowledge;
    logic        nak_gaps;
    logic        notify_marks;
    logic        serve_reads;
  } reception_t;

  // Closing a connection leaves its route, for the frames that are still waiting.
  typedef struct packed {
    route_t      route;
    reception_t  reception;
    psn_t        expected_psn;
    connection_t connection;
    command_e    kind;
  } connect_command_t;

  typedef struct packed {
    logic paced;  // it makes up for lost time
    gap_t first_gap;  // after a message's first packet
    gap_t middle_gap;
    gap_t last_gap;
  } pace_t;

  // For the trains that are started after it.
  typedef struct packed {
    pace_t    pace;
    command_e kind;
  } pace_command_t;

  typedef struct packed {
    tag_t        tag;
    connection_t connection;
    priority_t   pause_priority;
    logic [1:0]  service;  // bits 6 and 5 of every opcode
    logic [4:0]  first_opcode;  // or the only one
    logic [4:0]  middle_opcode;
    logic [4:0]  last_opcode;
    logic        reads;  // one frame takes all of a message's PSNs that are left
    index_t      packets;
    position_t   last_position;
    mtu_t        mtu;
    logic [12:0] last_bytes;
    // Of a message's first packet. A later one takes its extension from bytes 16 to 19.
    extension_t  extension;
    // The payload is in the store and not the pattern. Each packet has two words more than its MTU
    // needs, and lies in them as it does in its frame.
    logic        stored;
    address_t    address;
    logic        windowed;
    logic        whole_messages;  // the window holds back only a message's first packet
    logic        ack_last;
    logic [4:0]  ack_shift;  // a PSN with this many low zeros asks for an ACK; past 24, none does
  } train_t;

  typedef struct packed {
    train_t      train;
    psn_t        window;
    logic        answered;  // responses move its window, one by one and in order; ACKs and NAKs do not
    logic        rewind_on_nak;
    logic [24:0] reciprocal;  // 2^24 / the packets of a message, rounded down
    start_t      start;
    psn_t        first_psn;
    slot_t       slot;
    command_e    kind;
  } train_command_t;

  typedef enum logic [1:0] {
    ChangeRewind = 0,
    ChangeStop = 1,
    ChangePace = 2
  } change_e;

  // The train's next frame leaves no sooner than `at`. A rewind is to the packet that index,
  // position and psn all name.
  typedef struct packed {
    change_e   kind;
    stamp_t    at;
    slot_t     slot;
    tag_t      tag;
    index_t    index;
    position_t position;
    psn_t      psn;
  } rewind_t;

  // With a new pace, the next frame also leaves no later than `latest`.
  typedef struct packed {
    pace_t   pace;
    stamp_t  latest;
    rewind_t to;
  } change_t;

  typedef struct packed {
    change_t  change;
    command_e kind;
  } change_command_t;

  // The frame follows in whole words, with its first byte lowest.
  typedef struct packed {
    start_t   start;
    gap_t     gap;
    index_t   repeats;  // after the first
    bytes_t   length;
    command_e kind;
  } raw_command_t;

  // Holds up the commands that follow it.
  typedef struct packed {
    stamp_t   ends;
    command_e kind;
  } wait_command_t;

  // The one word that follows goes to the store.
  typedef struct packed {
    address_t address;
    command_e kind;
  } store_command_t;

  typedef enum logic [1:0] {
    EffectNone = 0,
    EffectDelay = 1,
    EffectDuplicate = 2,
    EffectAnswer = 3
  } effect_e;

  typedef struct packed {
    packet_e     packet;
    logic        forwarded;
    logic        any_qp;
    logic [23:0] qp;  // the destination of a frame that arrives, and the connection of one that is sent
    logic        any_psn;
    psn_t        psn;
    logic [23:0] nth;
    logic        repeats;
    logic        by_chance;  // it fires on nth in 2^24 of its matches, and psn is its seed
    logic        drop;
    logic        mark;
    logic        corrupt;
    logic        has_effect;
  } rule_t;

  // What a rule does later. An answer is a frame in the store, or nothing if its length is zero.
  typedef struct packed {
    effect_e  effect;
    delay_t   delay;
    address_t address;
    bytes_t   length;
  } sequel_t;

  typedef struct packed {
    rule_t      rule;
    sequel_t    sequel;
    logic [5:0] index;
    logic       received;  // or forwarded
    command_e   kind;
  } rule_command_t;

  // ------------------------------------------------ records

  typedef enum logic [1:0] {
    OrderNone = 0,
    OrderExpected = 1,
    OrderDuplicate = 2,
    OrderAhead = 3
  } order_e;

  // One frame. All but its tail fills the lower half of a word. Without a tail, the upper half holds
  // the next record of the same direction if that one's `present` is set. kept_words words of the
  // frame's bytes follow; such a record is alone in its word.
  typedef struct packed {
    tail_t       tail;
    logic        present;
    logic        has_tail;
    logic        received;
    logic        forwarded;
    logic        copy;  // the later half of a delay or a duplicate
    logic        late;
    logic        dropped;
    logic        marked;
    logic        corrupted;
    effect_e     effect;
    logic        bad_fcs;
    logic        bad_icrc;
    logic        bad_payload;
    logic        roce;  // the BTH's fields and the extension are valid
    logic        known;  // connection is valid
    logic        ack_request;
    order_e      order;
    packet_e     packet;
    logic        eager;  // it had no time of its own, and so cannot be late
    logic [8:0]  kept_words;
    logic [3:0]  spare;
    connection_t connection;
    logic [15:0] payload_bytes;
    logic [15:0] length;
    stamp_t      at;  // the cycle of a sent frame's first beat, or of a received frame's last
    logic [7:0]  traffic_class;
    logic [23:0] destination_qp;
    logic [7:0]  opcode;
    psn_t        psn;
    logic [31:0] number;  // counts the frames of one direction that pass the filter
    logic [31:0] head;
  } record_t;

endpackage
