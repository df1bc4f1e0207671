#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

struct libdeflate_decompressor;

namespace safeio::hdf5 {

/// One step of a dataset's filter pipeline.
struct Filter {
  static constexpr int kDeflate = 1, kShuffle = 2, kFletcher32 = 3, kLzf = 32000;

  int id = 0;
  std::string name;
  unsigned first_value = 0;  ///< For shuffle, the size of an element.
};

/// Undoes the common filters without HDF5, and so without its lock. One for each thread.
class Unfilter {
 public:
  static bool handles(std::span<const Filter> filters);

  /// Turns a stored chunk into exactly the bytes of `out`, or throws a Format error. Bit i of
  /// `skipped` says that the writer left out filter i.
  void run(std::span<const Filter> filters, uint32_t skipped, Bytes stored, std::span<uint8_t> out);

 private:
  struct Free {
    void operator()(libdeflate_decompressor* inflater) const;
  };

  void inflate(Bytes in, std::span<uint8_t> out);

  std::unique_ptr<libdeflate_decompressor, Free> inflater_;
  std::array<Scratch, 2> between_;
};

}  // namespace safeio::hdf5
