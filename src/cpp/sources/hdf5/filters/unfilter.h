#pragma once

#include <array>

#include "sources/hdf5/filters/codecs.h"

namespace safeio::hdf5 {

/// Undoes filters. One for each thread.
class Unfilter {
 public:
  /// Throws an error that names the filter, if one of them cannot be undone here.
  static void require(std::span<const Filter> filters);

  /// Throws if so few bytes cannot stand for so many, before memory is taken for those.
  static void check_growth(std::span<const Filter> filters, uint64_t stored, uint64_t bytes);

  /// Turns a stored chunk into exactly the bytes of `out`, or throws a Format error. Bit i of
  /// `skipped` says that the writer left out filter i.
  void run(std::span<const Filter> filters, uint32_t skipped, Bytes stored, std::span<uint8_t> out);

 private:
  /// Returns how many bytes of `out` it filled.
  size_t undo(const Filter& filter, Bytes in, std::span<uint8_t> out);

  Codecs codecs_;
  std::array<Scratch, 2> between_;
};

}  // namespace safeio::hdf5
