#include "fabric/flow_file.hpp"

#include "fabric/sheet.hpp"

namespace rocelab::fabric {

std::vector<Transfer> read_transfers(const std::string& path, std::uint32_t gpus) {
  std::vector<Transfer> transfers;
  read_sheet(path, {"source", "destination", "bytes"}, [&](const Row& row) {
    const auto gpu = [&](const char* column) {
      return static_cast<Gpu>(row.required(column, row.whole(column, gpus - 1)));
    };
    const Transfer& transfer = transfers.emplace_back(
        Transfer{gpu("source"),
                 gpu("destination"),
                 {row.required("bytes", row.whole("bytes", 1'000'000'000'000'000))},
                 Nanoseconds(row.number("start_ns", 0, 1e15).value_or(0))});
    if (transfer.source == transfer.destination)
      row.refuse("destination", "is the source; name another GPU");
  });
  if (transfers.empty()) throw InputError("{}: has no flow; add a row for each", path);
  return transfers;
}

}  // namespace rocelab::fabric
