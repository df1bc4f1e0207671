// The messages that say how a dataset is stored.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sources/hdf5/format/box.h"
#include "sources/hdf5/format/datatype.h"
#include "sources/hdf5/format/object.h"

namespace safeio::hdf5 {

struct Space {
  Dims shape;
  Dims most;          ///< What each side may grow to, or kNone.
  bool null = false;  ///< It has no element, not even the one of a scalar.
};

/// One step of a dataset's filter pipeline.
struct Filter {
  static constexpr int kDeflate = 1, kShuffle = 2, kFletcher32 = 3, kSzip = 4, kNbit = 5,
                       kScaleOffset = 6, kLzf = 32000, kBlosc = 32001, kLz4 = 32004,
                       kBitshuffle = 32008, kZstd = 32015;

  int id = 0;
  std::string name;
  std::vector<unsigned> values;
};

struct Layout {
  /// The last two are no classes of HDF5's.
  enum Kind { Compact, Contiguous, Chunked, Virtual, External, Sparse };
  enum Index { OldTree, Single, Implicit, FixedArray, ExtensibleArray, Tree };

  Kind kind = Contiguous;
  uint64_t address = kNone;  ///< Of the data, or of the index of chunks.
  uint64_t size = kNone;     ///< Of contiguous data or a single chunk, if that is given.
  Buffer bytes;              ///< Compact data, or the heap ID of a virtual dataset's mappings.
  Dims chunk;
  uint64_t element_bytes = 0;  ///< According to the chunks.
  Index index = OldTree;
  uint32_t skipped = 0;    ///< The filters that were left out of a single chunk.
  bool raw_edges = false;  ///< Whether chunks that stick out are stored unfiltered.
};

/// A run of bytes in a plain file.
struct ExternalRun {
  std::string name;
  uint64_t offset = 0, size = 0;
};

Space parse_space(Bytes message, Widths widths);
Layout parse_layout(Bytes message, Widths widths);
/// In the order in which the writer ran them.
std::vector<Filter> parse_filters(Bytes message);
/// One element, or no bytes for zeros.
Buffer fill_value_of(Access& access, const Object& dataset);
std::vector<ExternalRun> external_runs_of(Access& access, const Object& dataset);

struct Attribute {
  Datatype type;
  Space space;
  Buffer bytes;  ///< Of all its elements.
};

using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Those of the `wanted` that an object has. The others are not looked into.
Attributes attributes_of(Access& access, const Object& object,
                         std::span<const std::string_view> wanted);

}  // namespace safeio::hdf5
