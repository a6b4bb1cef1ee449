// What every bench of a stage is given. A bench drives its stage with random stimulus, and judges it
// against a plain model through `check`.

// Checks a value against the head of a queue, and pops that. Within a comparison, a pop_front would
// be simulated once for each 32 bits.
`define CHECK_NEXT(queue, value, what) \
  begin \
    check(queue.size() > 0 && (value) == queue[0], what); \
    void'(queue.pop_front()); \
  end

package bench_pkg;
  import layout_pkg::*;
  import wire_pkg::*;
  import engine_pkg::*;

  // Fails the running GoogleTest unless `holds`.
  import "DPI-C" function void check(input bit holds, input string what);
  // Seeded, and with both ends included.
  import "DPI-C" function int unsigned draw(input int unsigned least, input int unsigned most);

  typedef struct packed {
    logic   rst;
    logic   go;  // tables have been cleared, and stimulus may be given
    logic   over;  // the last cycle, long after `go` fell
    stamp_t now;
    sweep_t sweep;
  } bench_t;

  function automatic logic one_in(int unsigned count);
    return draw(1, count) == 1;
  endfunction

  function automatic word_t noise();
    word_t bits;
    for (int i = 0; i < 16; i++) bits[32*i+:32] = draw(0, '1);
    return bits;
  endfunction

  function automatic stamp_t ahead(stamp_t from, int unsigned least, int unsigned most);
    return later(from, draw(least, most));
  endfunction

  // A frame of up to four beats, with its first byte lowest.
  typedef logic [255:0][7:0] frame_t;

  function automatic frame_t flipped(frame_t frame, int unsigned place);
    return frame ^ 2048'd1 << place;
  endfunction

  // Of an untagged IPv4 packet, bit by bit as the specification has it.
  function automatic logic [31:0] icrc_of(frame_t frame, int icrc_at);
    logic [31:0] crc = '1;
    for (int at = 6; at < icrc_at; at++) begin
      crc ^= at < 14 || at inside {15, 22, 24, 25, 40, 41, 46} ? 32'hff : 32'(frame[at]);
      crc = crc_pkg::after_zeros(crc, 8);
    end
    return ~crc;
  endfunction

  function automatic beat_t beat_of(frame_t frame, int length, int index);
    return '{last: length <= 64 * (index + 1), keep: keep_of(fill_of(17'(length), beat_index_t'(index))), data: frame[64*index+:64]};
  endfunction
endpackage
