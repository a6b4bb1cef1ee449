#pragma once

#include <deque>
#include <memory>

#include "engine/fpga/card.hpp"
#include "engine/fpga/word.hpp"

namespace rocelab {

/// A ring of words in card memory. Indices are free-running, and are taken modulo the size.
class Ring {
 public:
  /// `base_register` is the first of the ring's base and mask registers; `words` is a power of two.
  Ring(Card& card, std::uint32_t base_register, std::uint32_t words);

  std::uint32_t words() const { return words_; }

  /// `put` and `get` also sync the affected range between the host and the card.
  void put(std::uint32_t index, std::uint32_t count, std::deque<Word>& from);
  void get(std::uint32_t index, std::uint32_t count, std::deque<Word>& into);

 private:
  std::unique_ptr<CardBuffer> buffer_;
  std::uint32_t words_;
};

/// A port's commands, on their way to the design.
class CommandRing {
 public:
  CommandRing(Card& card, std::uint32_t port_base, std::uint32_t words);

  void add(const Word& word) { unsent_.push_back(word); }

  /// Sends as many commands as the ring has room for.
  void flush();

 private:
  Card& card_;
  std::uint32_t port_base_;
  Ring ring_;
  std::deque<Word> unsent_;
  /// The number of words that the host has written.
  std::uint32_t write_index_ = 0;
  /// The number of words that the design had read when it was last asked.
  std::uint32_t read_index_ = 0;
};

/// A port's records, on their way to the host.
class RecordRing {
 public:
  RecordRing(Card& card, std::uint32_t port_base, std::uint32_t words);

  /// Appends the words that the design has written, up to a limit. They may end in mid-record.
  void fetch(std::deque<Word>& into);

 private:
  Card& card_;
  std::uint32_t port_base_;
  Ring ring_;
  /// The words that the host has read.
  std::uint32_t read_index_ = 0;
};

}  // namespace rocelab
