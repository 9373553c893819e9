#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/clock.hpp"
#include "model/launch.hpp"

namespace culvert::model {

/// Who last wrote each byte of a block, and who has read it since.
class Shadow {
 public:
  /// Notes an access to [first, last), and gives an earlier one that conflicts with it and that `clock` does not cover.
  std::optional<Epoch> note(std::size_t first, std::size_t last, Access access, const Epoch& epoch, const Clock& clock);

  void clear() { runs_.clear(); }

 private:
  struct Run {
    Epoch write;
    std::vector<Epoch> reads;
  };
  using Runs = std::map<std::size_t, Run>;  // each reaches to the start of the next

  Runs::iterator split_at(std::size_t offset);

  Runs runs_;
};

}  // namespace culvert::model
