#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sources/hdf5/format/chunk_index.h"
#include "sources/hdf5/format/messages.h"
#include "sources/hdf5/tree.h"
#include "sources/hdf5/workbench.h"

namespace safeio::hdf5 {

/// Whether a region is so small a part of so large a row that fetching rows ahead would be a waste.
inline bool is_small_part(uint64_t region_bytes, uint64_t row_bytes) {
  return row_bytes > 4 << 20 && region_bytes < row_bytes / 4;
}

/// Elements that are put together from other datasets.
class Assembly {
 public:
  virtual ~Assembly() = default;
  virtual void read(const Dataset& dataset, const Box& box, const Target& target,
                    Workbench& bench) const = 0;
};

/// An array of stored elements, however it is laid out. Once it is prepared, any thread may read.
class Dataset {
 public:
  /// Reads the header of a dataset or of a sparse matrix.
  Dataset(Access& access, const Object& object, std::string name);
  /// An attribute as a dataset.
  Dataset(Access& access, const Volume& volume, Attribute attribute, std::string name);

  /// Throws unless all the data can be reached and decoded. A virtual dataset may change its shape.
  void prepare(Tree& tree, uint64_t depth = 0);

  /// Reads the elements of `box` as they are stored.
  void read(const Box& box, const Target& target, Workbench& bench) const;
  /// For contiguous or external data that is there: reads its bytes from `offset` on.
  void read_bytes(uint64_t offset, uint64_t count, uint8_t* into, Workbench& bench) const;
  /// A short cut for unfiltered chunks of whole rows along the first axis: reads the `bytes` of
  /// some rows of one chunk. False if `read` must explain what is there.
  bool read_plain_rows(uint64_t first, uint64_t bytes, uint8_t* into, Workbench& bench) const;
  /// Gives the fill value, and with `unwritten` has it said that no data was there.
  void read_fill(const Box& box, const Target& target, Workbench& bench, bool unwritten) const;

  [[nodiscard]] const Dims& shape() const { return space.shape; }
  [[nodiscard]] Box whole() const { return {Dims(shape().size()), shape()}; }
  [[nodiscard]] bool is_one_run() const {
    return layout.kind == Layout::External ||
           (layout.kind == Layout::Contiguous && layout.address != kNone);
  }
  /// Empty unless it is one string of fixed length.
  [[nodiscard]] std::string text_attribute(std::string_view wanted) const;

  std::string path, name;  ///< `path` is the file that holds it, which a link may have led to.
  Handle handle;
  Datatype type;
  Space space;
  Layout layout;
  std::vector<Filter> filters;
  Buffer fill;            ///< One element, or no bytes for zeros.
  Attributes attributes;  ///< Those of MATLAB's and netCDF's that matter.
  Dims source_chunk;      ///< If it is virtual, the largest sides of compressed chunks behind it.
  uint64_t fan_out = 1;   ///< How many datasets one read may come to.

 private:
  /// A run of an external dataset's bytes.
  struct Segment {
    size_t file = 0;  ///< Its number in the FileSet.
    uint64_t offset = 0, size = 0;
  };

  void find_segments(Access& access);
  void read_run(uint64_t address, uint64_t count, uint8_t* into, bool keep, Workbench& bench) const;
  void read_array(const Box& box, const Dims& extent, uint64_t address, const Target& target,
                  Workbench& bench) const;
  void read_chunks(const Box& box, const Target& target, Workbench& bench) const;
  void read_chunk(const ChunkPlace& place, const Box& inside, const Target& target,
                  Workbench& bench) const;
  void decode(const ChunkPlace& place, uint8_t* into, Workbench& bench) const;

  ChunkIndex index_;
  uint64_t chunk_bytes_ = 0;
  std::vector<Segment> segments_;
  std::shared_ptr<const Assembly> assembly_;
};

/// Copies a box of an array that is laid out by `steps`, and starts at `from`.
void copy_box(const uint8_t* from, const Dims& steps, const Box& box, const Target& target,
              uint64_t element_bytes);

}  // namespace safeio::hdf5
