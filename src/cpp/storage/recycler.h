#pragma once

#include <map>
#include <mutex>

#include "storage/arena.h"

namespace safeio {

/// An arena for pieces that come and go. Clearing new pages costs a stream of requests a quarter of
/// its processor time, so a piece that ends leaves its memory to a later one of about its size.
/// What is spare never raises the peak. A piece may outlive it. Safe across threads.
class Recycler {
 public:
  std::shared_ptr<Piece> take(size_t size);

 private:
  struct Stock {
    std::mutex mutex;
    Arena arena;
    std::multimap<size_t, std::shared_ptr<Piece>> spare;  ///< By the size that each first had.
  };
  struct Loan;

  std::shared_ptr<Stock> stock_ = std::make_shared<Stock>();
};

}  // namespace safeio
