#pragma once

#include <array>
#include <memory>

#include "engine/port.hpp"

namespace rocelab {

/// Maps the QP numbers of one Port to values. Values never move in memory. Those of consecutive QPs
/// are adjacent, so cycling through a thousand QPs is nearly as fast as using one.
template <typename Value>
class QpTable {
 public:
  /// Null if the QP has no value.
  Value* find(Qpn qp) const {
    const std::unique_ptr<Page>& page = pages_[Port::index_of(qp) / page_size];
    const std::size_t place = Port::index_of(qp) % page_size;
    if (!page || page->numbers[place] != qp) return nullptr;
    std::optional<Value>& value = page->values[place];
    return value ? &*value : nullptr;
  }

  /// Replaces the value of this QP, or of an earlier QP with the same index.
  template <typename... Args>
  Value& emplace(Qpn qp, Args&&... args) {
    std::unique_ptr<Page>& page = pages_[Port::index_of(qp) / page_size];
    if (!page) page = std::make_unique<Page>();
    page->numbers[Port::index_of(qp) % page_size] = qp;
    return page->values[Port::index_of(qp) % page_size].emplace(std::forward<Args>(args)...);
  }

  template <typename... Args>
  Value& find_or_emplace(Qpn qp, Args&&... args) {
    Value* const found = find(qp);
    return found != nullptr ? *found : emplace(qp, std::forward<Args>(args)...);
  }

  void erase(Qpn qp) {
    if (find(qp) != nullptr)
      pages_[Port::index_of(qp) / page_size]->values[Port::index_of(qp) % page_size].reset();
  }

 private:
  static constexpr std::size_t page_size = 64;
  /// The entries of `page_size` consecutive connection indices. A page is allocated on first use.
  struct Page {
    std::array<Qpn, page_size> numbers{};
    std::array<std::optional<Value>, page_size> values;
  };

  std::array<std::unique_ptr<Page>, Port::max_connections / page_size> pages_;
};

}  // namespace rocelab
