#pragma once

#include <deque>
#include <memory>

#include "port/fpga/card.hpp"
#include "port/fpga/word.hpp"

namespace rocelab {

/// A ring of words in card memory, addressed by indices that run freely.
class Ring {
 public:
  /// `base_register` is the first of the ring's base and mask registers; `words` is a power of two.
  Ring(Card& card, std::uint32_t base_register, std::uint32_t words);

  std::uint32_t words() const { return words_; }

  /// Both sync what they touch.
  void put(std::uint32_t index, std::uint32_t count, std::deque<Word>& from);
  void get(std::uint32_t index, std::uint32_t count, std::deque<Word>& into);

 private:
  std::unique_ptr<CardBuffer> buffer_;
  std::uint32_t words_;
};

/// A port's commands, on their way to the design.
class CommandRing {
 public:
  CommandRing(Card& card, std::uint32_t port_registers, std::uint32_t words);

  void add(const Word& word) { unsent_.push_back(word); }

  /// Sends as many as the ring has room for.
  void flush();

 private:
  Card& card_;
  std::uint32_t registers_;
  Ring ring_;
  std::deque<Word> unsent_;
  std::uint32_t written_ = 0;
  std::uint32_t read_ = 0;
};

/// A port's records, on their way to the host.
class RecordRing {
 public:
  RecordRing(Card& card, std::uint32_t port_registers, std::uint32_t words);

  /// Appends more of what the design has written. It may end in the middle of a record.
  void fetch(std::deque<Word>& into);

 private:
  Card& card_;
  std::uint32_t registers_;
  Ring ring_;
  std::uint32_t read_ = 0;
};

}  // namespace rocelab
