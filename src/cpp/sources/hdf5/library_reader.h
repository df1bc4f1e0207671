#pragma once

#include <list>
#include <set>
#include <unordered_map>

#include "sources/hdf5/chunk_table.h"
#include "sources/hdf5/elsewhere.h"
#include "sources/hdf5/session.h"

namespace safeio::hdf5 {

/// A dataset that was found good, with what it takes to open it again.
struct Dataset {
  /// Checks it. The caller is in a Session.
  Dataset(std::string path, hid_t dataset, const std::string& name, const Limits& limits);

  std::string path;
  Header header;
  Elsewhere elsewhere;
  std::string holder;  ///< The file that it is in: `path`, unless a link leads out of that.
  size_t file = 0;     ///< The holder's number in the FileSet.
  uint64_t file_size = 0;
};

/// The reads that go through HDF5, and so take its lock. It keeps datasets open. Thread-safe.
class LibraryReader {
 public:
  LibraryReader(FileSet& files, const Limits& limits) : files_(files), limits_(limits) {}
  ~LibraryReader();

  /// Reads the elements of `box` in C order. They still need `Element::finish`.
  void read(const Dataset& dataset, const Box& box, std::span<uint8_t> into);

  /// Reads the one sequence in `box`. It still needs `Element::finish`.
  std::span<uint8_t> read_sequence(const Dataset& dataset, const Box& box, Scratch& memory);

  /// Reads the chunk that starts at `start` as it is stored, and sets `skipped`. Gives nothing if
  /// the chunk cannot be found, which `read` then explains, by fill values or by an error.
  Bytes read_chunk(const Dataset& dataset, const Dims& start, Scratch& memory, uint32_t& skipped);

 private:
  struct Open {
    const Dataset* dataset;
    Id file, id, space, type;
    std::set<std::string_view> sources;  ///< The files that a virtual dataset has opened so far.
  };

  using Place = std::list<Open>::iterator;

  Session session();
  Place close(Place entry);
  Open& open(const Dataset& dataset);
  void transfer(const Dataset& dataset, const Box& box, hid_t properties, void* into);

  FileSet& files_;
  Limits limits_;
  std::list<Open> open_;  ///< The latest first.
  std::unordered_map<const Dataset*, Place> places_;
};

}  // namespace safeio::hdf5
