// Everything that the host and the engine must agree on: registers, commands and records.
// The host's header is generated from this file, which may therefore hold only unsigned constants,
// vectors of up to 64 bits, enumerations with explicit values, and packed structs.
//
// Commands and records are 512-bit words in rings in card memory, with a struct in the lowest bits.
// Times and delays count cycles of the port's MAC clock.
package layout_pkg;

  localparam int unsigned Identity = 'h526f4345;  // "RoCE"
  // Increment this with every change that an older host or image would misread.
  localparam int unsigned LayoutVersion = 4;

  localparam int unsigned Connections = 4096;
  localparam int unsigned Trains = 1024;
  localparam int unsigned Rules = 64;
  localparam int unsigned RandomRules = 8;  // only the first rules may be random
  localparam int unsigned AnswerQueueDepth = 4096;  // pending ACKs, NAKs, CNPs or READs, of each
  localparam int unsigned TimedQueueDepth = 512;  // queued train changes, pauses, or words of raw frames
  localparam int unsigned HeldFrames = 256;  // frames that rules have delayed
  localparam int unsigned HeldForwards = 32;  // how many of those may be forwarded frames
  localparam int unsigned QueueWords = 65536;  // the size of the forwarding queue
  localparam int unsigned ShortestFrame = 60;  // in bytes without the FCS, as is LongestFrame
  localparam int unsigned LongestFrame = 9596;

  // The store is a RAM for bytes that the host supplies. Its first TimedQueueDepth words are a ring of raw
  // frames, the next two are the frames that pause and resume a peer, and the host allocates the rest.
  localparam int unsigned StoreWords = 2048;
  localparam int unsigned StorePause = 512;  // the address of the pause frame

  // The fractional bits of a gap between departures.
  localparam int unsigned GapFraction = 22;
  // The fractional bits of a start time.
  localparam int unsigned StartFraction = 8;
  // The fractional bits of a pause quantum.
  localparam int unsigned QuantumFraction = 18;

  // The forwarding pipeline's latency in cycles, from the receiving port's buffer (forward_intake)
  // through an empty queue to the frame's first beat.
  // Crossing to the other port's clock adds CrossingCycles.
  localparam int unsigned ForwardCycles = 34;
  localparam int unsigned CrossingCycles = 4;

  // ------------------------------------------------ registers: 32 bits wide, at these byte offsets

  localparam int unsigned RegIdentity = 'h00;
  localparam int unsigned RegVersion = 'h04;
  localparam int unsigned RegPorts = 'h08;
  localparam int unsigned RegStatus = 'h0c;  // status_t
  localparam int unsigned RegEnable = 'h10;  // at 0, no command is fetched and no frame is started
  // A bit for each port; a port whose bit is 0 is held in reset. To change it, disable the engine, wait
  // for status_t.quiet, and write 0, which also resets the rings. Time restarts when the ports are
  // opened.
  localparam int unsigned RegOpen = 'h14;
  // Clears RegEnable unless it is written again within this many AXI clock cycles. 0 turns it off.
  localparam int unsigned RegWatchdog = 'h18;

  // Port p's registers start at (p + 1) * PortStride. A ring's base is aligned to 4 KiB. Its size in
  // words is a power of two from 64, and its mask is that size minus one. Indices count words, and are
  // free-running.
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
  // A port's statistics are in its own clock domain. Write a query_t, and read RegReplyHigh until it
  // has the query's serial; the two reply registers then hold the reply_t.
  localparam int unsigned RegQuery = 'h34;
  localparam int unsigned RegReplyLow = 'h38;
  localparam int unsigned RegReplyHigh = 'h3c;
  // 32 bits of the port's time, from bit TimeShift up, in Gray code.
  localparam int unsigned RegTime = 'h40;
  localparam int unsigned TimeShift = 4;
  // RegOpen does not reset these two.
  localparam int unsigned RegLinkControl = 'h44;  // link_control_t
  localparam int unsigned RegLinkStatus = 'h48;  // link_status_t

  typedef struct packed {
    logic        quiet;      // no burst is under way
    logic        expired;    // the watchdog has disabled the engine since RegOpen was last 0
    logic [14:0] ready;      // for each port: its clock runs, and its tables have been cleared
    logic        bus_error;  // card memory has refused a read or a write
  } status_t;

  // Change the other fields only while `on` is low.
  typedef struct packed {
    logic loopback;  // within the transceivers, which still drive the cable
    logic rs_fec;
    logic on;
  } link_control_t;

  typedef struct packed {
    // These two stay set until the port is closed.
    logic underflowed;  // the MAC ran out of data within a frame
    logic flapped;  // the link has been down, or has had a remote fault
    logic remote_fault;  // the peer is not receiving us
    logic aligned;  // we are receiving the peer
    logic clocked;  // the MAC's clock is running
  } link_status_t;

  // ------------------------------------------------ statistics

  typedef logic [55:0] count_t;

  localparam int unsigned CounterCount = 25;
  typedef enum logic [4:0] {
    CountSent = 0,
    CountSentBytes = 1,
    CountLate = 2,  // sent more than two cycles after their time
    CountReceived = 3,
    CountReceivedBytes = 4,
    CountRunts = 5,
    CountGiants = 6,
    CountBadFcs = 7,
    CountBadIcrc = 8,
    CountBadPayloads = 9,
    CountForeign = 10,  // intact, but of no connection, and neither forwarded nor a pause
    CountPauses = 11,
    CountMarked = 12,  // received with ECN's Congestion Experienced
    CountAcks = 13,
    CountNaks = 14,
    CountCnps = 15,
    CountDuplicates = 16,
    CountAhead = 17,  // requests whose PSN is past the expected one
    CountUntimed = 18,  // ACKs and responses for which no round trip was measured
    CountForwarded = 19,
    CountQueueMarks = 20,
    CountQueueDrops = 21,
    CountLostFrames = 22,  // this and the next two count overflows of the engine's queues
    CountLostReflexes = 23,
    CountLostRecords = 24
  } counter_e;

  // A histogram's values are times in cycles, below 2^32. Each value below 2 << BucketBits has a
  // bucket to itself. Above that, each power of two is divided into 1 << BucketBits buckets.
  localparam int unsigned BucketBits = 4;
  localparam int unsigned Buckets = 464;

  typedef enum logic [1:0] {
    QueryCounter = 0,
    QueryRoundTrips = 1,
    QueryLateness = 2
  } query_kind_e;

  typedef struct packed {
    logic [7:0]  serial;  // chosen by the host, and repeated in the reply
    query_kind_e kind;
    logic [8:0]  index;  // of a counter or a bucket
  } query_t;

  typedef struct packed {
    logic [7:0] serial;
    count_t     value;
  } reply_t;

  // ------------------------------------------------ commands

  typedef logic [47:0] stamp_t;  // a time in whole cycles
  typedef logic [55:0] start_t;  // a time with StartFraction fractional bits
  typedef logic [31:0] delay_t;
  typedef logic [51:0] gap_t;  // cycles between departures, with GapFraction fractional bits
  typedef logic [47:0] mac_t;
  typedef logic [23:0] psn_t;
  typedef logic [11:0] connection_t;  // the low bits of the port's own QP number
  typedef logic [9:0] slot_t;  // a train's entry in the table of trains
  typedef logic [3:0] tag_t;  // distinguishes a slot's train from the previous one
  typedef logic [35:0] index_t;  // a packet's index in its train
  typedef logic [22:0] position_t;  // a packet's index in its message
  typedef logic [13:0] bytes_t;
  typedef logic [10:0] address_t;  // of a word in the store
  typedef logic [23:0] depth_t;  // bytes in the queue, with each frame's FCS
  typedef logic [2:0] priority_t;
  typedef logic [2:0] mtu_t;  // the MTU is 256 << this

  typedef struct packed {
    logic [63:0] high;
    logic [63:0] low;
  } wide_t;

  // An extension is the 28 bytes after a BTH, where the extended transport headers lie. The first byte
  // is the most significant. The first four bytes, aeth_or_imm, are enough for a packet that has only
  // an AETH or immediate data. A RETH, DETH or AtomicETH starts there too, and goes on in the tail.
  typedef struct packed {
    logic [63:0] first;
    logic [63:0] second;
    logic [63:0] third;
  } tail_t;

  typedef struct packed {
    logic [31:0] aeth_or_imm;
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
    PacketResponse = 5,  // to a READ or an atomic
    PacketOther = 6
  } packet_e;

  // Selects the frames that get a record.
  typedef struct packed {
    logic       unusual;  // also any frame that is damaged, out of order or affected by a rule
    logic [6:0] packets;  // a bit for each packet_e
  } filter_t;

  // A reflex's delay runs from the last beat of the triggering frame to the first beat of the response.
  typedef struct packed {
    mac_t        mac;
    delay_t      ack_delay;
    delay_t      nak_delay;
    delay_t      cnp_delay;
    delay_t      cnp_interval;  // the least time between one connection's CNPs
    delay_t      read_delay;
    delay_t      rewind_delay;  // from a NAK to the retransmission
    delay_t      window_delay;  // from an ACK to the advance of the window
    delay_t      pause_delay;  // from a pause frame to its taking effect
    logic [25:0] quantum;  // cycles in a PFC quantum, with QuantumFraction fractional bits
    logic [7:0]  pausable;  // a bit for each priority
    logic [7:0]  cnp_class;  // the traffic class of CNPs
    logic        go_back_0;
    logic        check_payloads;
    logic        keep_whole_frames;  // record received RoCE frames' bytes too, not only others'
    filter_t     sent_filter;
    filter_t     received_filter;
  } settings_t;

  typedef struct packed {
    settings_t settings;
    command_e  kind;
  } settings_command_t;

  // How a port forwards the frames that it receives. In a hairpin, each of two hosts' frames go back
  // out of this port to the other host. Otherwise frames go to the other port unchanged.
  typedef struct packed {
    logic       enabled;
    logic       hairpin;
    mac_t       first_host;
    mac_t       second_host;
    logic [9:0] delay;  // from a frame's timestamp until it is passed to the queue
    delay_t     pause_refresh;  // between the pause frames sent while that queue is congested
  } intake_t;

  // The queue of forwarded frames that leave by a port. A threshold of all ones is never reached.
  typedef struct packed {
    logic [33:0] per_byte;  // cycles per byte, with GapFraction fractional bits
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
    queue_t   outlet;  // this port's egress queue
    command_e kind;
  } forwarding_command_t;

  // The addresses and fields of a connection's headers. IPv4 addresses are in the lowest bits.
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

  // A connection's receive settings.
  typedef struct packed {
    logic        open;
    logic [11:0] generation;  // the high bits of the port's own QP number
    priority_t   pause_priority;
    mtu_t        mtu;
    logic        acknowledge;  // send ACKs
    logic        nak_gaps;  // send a NAK for each gap in the PSNs
    logic        notify_marks;  // send CNPs for ECN marks
    logic        serve_reads;
  } reception_t;

  // Closing a connection keeps its route, for the frames that are still queued.
  typedef struct packed {
    route_t      route;
    reception_t  reception;
    psn_t        expected_psn;
    connection_t connection;
    command_e    kind;
  } connect_command_t;

  typedef struct packed {
    logic paced;  // after a delay, the train catches up with its schedule instead of restarting it
    gap_t first_gap;  // after a message's first packet
    gap_t middle_gap;
    gap_t last_gap;
  } pace_t;

  // Sets the pace of the trains that are started after this command.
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
    logic        reads;  // a READ: one frame consumes all the remaining PSNs of its message
    index_t      packets;  // in the whole train
    position_t   last_position;  // the packets of a message, minus one
    mtu_t        mtu;
    logic [12:0] last_bytes;  // the payload of a message's last packet
    // The extended headers of a message's first packet. A later packet can have only immediate data
    // or an IETH, and takes it from bytes 16 to 19 of this field.
    extension_t  extension;
    // The payload comes from the store, at `address`, instead of the test pattern. Each packet
    // takes MTU / 64 + 2 words there, in which its payload lies at the same offset as in its frame.
    logic        stored;
    address_t    address;
    logic        windowed;  // a window limits the unacknowledged PSNs
    logic        whole_messages;  // the window holds back only a message's first packet
    logic        ack_last;  // set AckReq on each message's last packet
    logic [4:0]  ack_shift;  // set AckReq if this many low bits of the PSN are zero; never if above 24
  } train_t;

  typedef struct packed {
    train_t      train;
    psn_t        window;
    logic        needs_response;  // responses advance the window, one by one in order; ACKs and NAKs do not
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

  // The train's next frame leaves no sooner than `at`. For a rewind, index, position and psn all name
  // the packet at which it resumes.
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
    index_t   repeats;  // the number of copies after the first
    bytes_t   length;
    command_e kind;
  } raw_command_t;

  // A wait blocks the following commands until cycle `ends`.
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
    logic [23:0] qp;  // a received frame's destination QP, or a sent frame's connection
    logic        any_psn;
    psn_t        psn;
    logic [23:0] nth;  // fires on the nth match; 0 disables the rule
    logic        repeats;  // and on every nth match after that
    logic        is_random;  // fires with probability nth / 2^24, and psn is the seed
    logic        drop;
    logic        mark;
    logic        corrupt;
    logic        has_effect;  // it has a follow_up_t
  } rule_t;

  // What a rule does `delay` after it fires: deliver the frame late, duplicate it, or send an
  // answer. An answer is a frame in the store, or nothing if its length is zero.
  typedef struct packed {
    effect_e  effect;
    delay_t   delay;
    address_t address;
    bytes_t   length;
  } follow_up_t;

  typedef struct packed {
    rule_t      rule;
    follow_up_t follow_up;
    logic [5:0] index;
    logic       received;  // 1 for the table of received and forwarded frames, 0 for sent
    command_e   kind;
  } rule_command_t;

  // ------------------------------------------------ records

  typedef enum logic [1:0] {
    // How a received request's PSN compares with the expected one. Other frames have OrderNone.
    OrderNone = 0,
    OrderExpected = 1,
    OrderDuplicate = 2,
    OrderAhead = 3
  } order_e;

  // The record of one frame. Everything except its tail fills the lower half of a word. If it has no
  // tail, the upper half holds the next record of the same direction, provided that `present` is set
  // there. A record with kept_words is alone in its word, and that many words of frame bytes follow it.
  typedef struct packed {
    tail_t       tail;
    logic        present;
    logic        has_tail;
    logic        received;
    logic        forwarded;
    logic        copy;  // the late delivery of a delayed or duplicated frame
    logic        late;  // sent more than two cycles after its time
    logic        dropped;  // by a rule
    logic        marked;
    logic        corrupted;
    effect_e     effect;
    logic        bad_fcs;
    logic        bad_icrc;
    logic        bad_payload;
    logic        roce;  // the BTH's fields and the extension are valid
    logic        has_connection;  // the field `connection` is valid
    logic        ack_request;
    order_e      order;
    packet_e     packet;
    logic        unscheduled;  // it had no scheduled time, and so cannot be late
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
    logic [31:0] aeth_or_imm;  // as in extension_t
  } record_t;

endpackage
