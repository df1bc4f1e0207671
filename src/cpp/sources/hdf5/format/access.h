#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <unordered_map>

#include "base/fork_safe_mutex.h"
#include "base/limits.h"
#include "sources/hdf5/format/cursor.h"
#include "storage/file.h"
#include "storage/file_set.h"

namespace safeio::hdf5 {

/// Bytes of a file.
struct Extent {
  uint64_t address = 0, size = 0;
};

/// Where structures are, by the address that they should be at.
using Moves = std::map<uint64_t, Extent>;

/// One HDF5 file, as its superblock describes it.
struct Volume {
  size_t file = 0;    ///< Its number in the FileSet.
  uint64_t base = 0;  ///< Where addresses count from: the end of the user block.
  uint64_t size = 0;  ///< From there on.
  Widths widths;
  uint64_t root = kNone, extension = kNone;
  const Moves* moves = nullptr;  ///< If it has an image of the cache. Its Files own them.

  /// Where a byte of a structure really is.
  [[nodiscard]] uint64_t place_of(uint64_t address) const;

  [[nodiscard]] bool holds(uint64_t address, uint64_t count) const {
    return address <= size && count <= size - address;
  }
};

/// The files of one source, and the structures of theirs that were used last. Safe across threads
/// and fork.
class Files {
 public:
  using Node = std::shared_ptr<const Buffer>;
  /// The file, the address, and what was made of the bytes there.
  using Key = std::array<uint64_t, 3>;

  explicit Files(const Limits& limits) : limits(limits) {}

  [[nodiscard]] Node find(const Key& key);
  void keep(const Key& key, Node node);
  const Moves* keep(size_t file, Moves moves);  ///< For good.

  /// Keeps the first word of rows that have no data behind them. Those may be read from a cache
  /// ever after, so the readers look here.
  void note_unwritten(Notice notice);
  [[nodiscard]] const Notice* unwritten() const { return noted_ ? &unwritten_ : nullptr; }

  FileSet set;
  const Limits limits;

 private:
  struct Hash {
    size_t operator()(const Key& key) const {
      return (key[0] * 1000003 + key[1]) * 1000003 + key[2];
    }
  };
  using Nodes = std::unordered_map<Key, Node, Hash>;

  ForkSafeMutex mutex_;
  Nodes recent_, older_;
  uint64_t recent_bytes_ = 0;
  std::map<size_t, Moves> moves_;
  Notice unwritten_;
  std::atomic<bool> noted_ = false;
};

/// One thread's access to those files.
class Access {
 public:
  explicit Access(Files& files) : files(files) {}

  /// A file to read from, until the next is asked for. What is read counts only after `verify`.
  const File& file(size_t number);
  /// Throws if the file that was last asked for has changed, and lets go of it.
  void verify();

  /// The bytes of the structure `part`.
  Buffer read(const Volume& volume, uint64_t address, uint64_t count, std::string_view part);
  /// As `read`, but fewer where the file ends.
  Buffer read_up_to(const Volume& volume, uint64_t address, uint64_t most, std::string_view part);
  /// As `read`, for a structure that ends in a checksum. It is kept for all threads.
  Files::Node checked(const Volume& volume, uint64_t address, uint64_t count,
                      std::string_view part);

  /// What `make` gave when it was last called with these arguments, if that is still kept.
  template <class Make>
  Files::Node kept(const Volume& volume, uint64_t address, uint64_t kind, const Make& make) {
    const Files::Key key{volume.file, address, kind};
    if (Files::Node known = files.find(key)) return known;
    auto made = std::make_shared<const Buffer>(make());
    verify();
    files.keep(key, made);
    return made;
  }

  /// Kinds for `kept`. `checked` uses its count. A size may be added to the first two.
  static constexpr uint64_t kTreeNode = uint64_t{1} << 63, kChunk = kTreeNode + 64;
  static constexpr uint64_t kHeapIndex = kNone, kPageOfData = kNone - 1;

  Files& files;

 private:
  /// Structures are small and lie close together, so they are read by the page.
  struct Page {
    size_t file = 0;
    uint64_t number = kNone;
    Buffer bytes;
  };

  std::shared_ptr<const File> file_;
  size_t number_ = 0;
  std::array<Page, 16> pages_;
};

}  // namespace safeio::hdf5
