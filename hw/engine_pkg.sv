// What the engine's stages pass to each other.
package engine_pkg;
  import layout_pkg::*;
  import wire_pkg::*;

  // ------------------------------------------------ time

  // On a free wire, a frame that the arbiter takes could leave this many cycles later.
  localparam int unsigned TxLatency = 18;
  // A frame is offered to the arbiter, and a train is stepped, this many cycles before the frame is
  // to leave. Each covers the stages that follow it, with a little to spare.
  localparam int unsigned ArbiterLead = TxLatency + 2;
  localparam int unsigned TrainLead = ArbiterLead + 13;

  function automatic stamp_t later(stamp_t at, int unsigned cycles);
    return at + stamp_t'(cycles);
  endfunction

  typedef struct packed {
    stamp_t                 cycle;
    logic [GapFraction-1:0] fraction;
  } fine_t;

  function automatic fine_t fine_of(start_t start);
    return {start, {GapFraction - StartFraction{1'b0}}};
  endfunction

  // A departure is its schedule rounded down, so a schedule that starts here rounds to the nearest.
  function automatic fine_t middle_of(stamp_t cycle);
    return '{cycle: cycle, fraction: 1 << (GapFraction - 1)};
  endfunction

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

  // ------------------------------------------------ sending

  typedef enum logic [1:0] {
    FromPattern,  // a packet of a connection
    FromPayload,  // the same, with its payload in the store
    FromStore,  // a whole frame
    FromQueue  // a forwarded frame
  } source_e;

  // What it takes to mark a forwarded frame.
  typedef struct packed {
    logic        has_vlan;
    logic        ipv6;
    logic [15:0] checksum;  // of the marked IPv4 header
  } patch_t;

  // A frame to send. Its mark and corruption are added to those that rules ask for.
  typedef struct packed {
    extension_t  extension;
    source_e     source;
    logic        eager;
    logic        copy;
    logic        mark;
    logic        corrupt;
    logic        releases;  // its words of the raw ring are free once it is built
    logic        ack_request;
    address_t    address;
    patch_t      patch;
    connection_t connection;
    bytes_t      bytes;  // of payload, or of the whole frame
    stamp_t      at;
    logic [7:0]  opcode;
    psn_t        psn;
  } request_t;

  function automatic request_t stored_frame(stamp_t at, address_t address, bytes_t length);
    return '{source: FromStore, at: at, address: address, bytes: length, default: '0};
  endfunction

  // A frame with its headers built. Offsets count bytes from the frame's start.
  typedef struct packed {
    source_e      source;
    logic         silent;  // it has a record and no beats
    logic         releases;
    address_t     address;
    patch_t       patch;
    pattern_t     pattern;
    logic [6:0]   payload_at;
    bytes_t       payload_end;
    bytes_t       icrc_at;
    record_t      record;  // its time is when it is to leave
    logic [895:0] header;
  } plan_t;

  // A beat on its way through the ICRC, and where it lies in its frame.
  typedef struct packed {
    logic  first;
    logic  second;
    logic  has_vlan;
    logic  ipv6;
    fill_t covered;  // how many of its bytes lie before the end of what is summed
  } icrc_place_t;

  // ------------------------------------------------ receiving

  // How a frame is forwarded.
  typedef struct packed {
    logic      to_first_host;
    logic      has_vlan;
    logic      ipv6;
    logic      ecn_capable;
    priority_t pause_priority;
  } passage_t;

  // A received frame's record, while the stages fill it in.
  typedef struct packed {
    logic       lost;  // there is no room to record it
    logic       sound;  // of a legal length, with a good FCS
    logic       giant;
    logic       pause;
    logic       for_us;  // intact, to this port's MAC, and of a kind that a connection takes
    passage_t   passage;
    logic [6:0] payload_at;
    logic [16:0] payload_end;
    record_t    record;
  } arrival_t;

  // Whether a frame counts, for its connection or for forwarding, at its own time.
  function automatic logic is_withheld(logic dropped, effect_e effect);
    return dropped || effect == EffectDelay;
  endfunction

  typedef struct packed {
    stamp_t           at;
    logic [7:0]       priorities;
    logic [7:0][15:0] quanta;
  } pause_t;

  // An ACK, a NAK or a CNP that waits for its time.
  typedef struct packed {
    priority_t   pause_priority;
    connection_t connection;
    stamp_t      at;
    psn_t        psn;
    logic [23:0] msn;
  } answer_t;

  // The answer to a READ, or an ACK or NAK that must not overtake one.
  typedef struct packed {
    logic        read;
    logic        nak;
    mtu_t        mtu;
    logic [31:0] length;
    stamp_t      at;
    priority_t   pause_priority;
    connection_t connection;
    psn_t        psn;
    logic [23:0] msn;
  } response_t;

  // An acknowledgement or a response that has arrived for a connection's train.
  typedef struct packed {
    logic        response;
    logic        nak;
    connection_t connection;
    psn_t        next_psn;  // the first that it does not cover
    stamp_t      at;
  } feedback_t;

  // ------------------------------------------------ trains

  // When a train is next to be visited.
  typedef struct packed {
    logic   brief;  // it is unpaced and its frames are short, so it gets two in a row
    slot_t  slot;
    stamp_t at;
  } timer_t;

  // Where a train stands, for a NAK to go back from.
  typedef struct packed {
    logic      active;
    tag_t      tag;
    index_t    index;
    position_t position;
    psn_t      psn;
  } place_t;

  // The first PSN outside a train's window is `limit` from time `at`, and `previous` until then.
  typedef struct packed {
    stamp_t at;
    psn_t   previous;
    psn_t   limit;
  } window_t;

  // One priority's pause, as the trains see it.
  typedef struct packed {
    logic   begun;
    logic   lasting;  // its end is not yet near
    stamp_t ends;
  } paused_t;

  // ------------------------------------------------ holding and forwarding

  // A frame that a rule has put off, and who takes it at time `at`.
  typedef enum logic [1:0] {ToArbiter, ToReceiver, ToIntake} taker_e;

  typedef struct packed {
    taker_e  taker;
    stamp_t  at;
    record_t content;  // or a request_t or a parcel_t, in the lowest bits
  } held_t;

  // A held frame that is to be sent is let go this long before its time.
  localparam int unsigned HeldLead = ArbiterLead + 8;

  // A frame in a port's intake.
  typedef struct packed {
    logic                            saved;  // a copy is in its cell
    logic [$clog2(HeldForwards)-1:0] cell_index;
    logic                            mark;
    logic                            corrupt;
    passage_t                        passage;
    bytes_t                          length;
    stamp_t                          at;
  } parcel_t;

  // A word on its way to a queue. All but `first` and `data` are valid with the first word.
  typedef struct packed {
    logic      first;
    logic      mark;
    logic      corrupt;
    logic      has_vlan;
    logic      ipv6;
    logic      ecn_capable;
    priority_t pause_priority;
    bytes_t    length;
    word_t     data;
  } passing_t;

  typedef struct packed {
    logic [63:0] base;
    logic [31:0] mask;
    logic [31:0] host_index;
  } ring_t;

endpackage
