#pragma once

#include <functional>
#include <vector>

#include "sources/hdf5/format/access.h"

namespace safeio::hdf5 {

/// A B-tree of version 2, which holds records of one size.
class BTree2 {
 public:
  /// `part` names it in errors.
  BTree2(Access& access, const Volume& volume, uint64_t address, std::string_view part);

  [[nodiscard]] size_t record_bytes() const { return record_bytes_; }

  void for_each(Access& access, const std::function<void(Cursor)>& visit) const;

  /// The record for which `compare` gives 0, or nothing. It is negative for those before it.
  [[nodiscard]] Buffer find(Access& access, const std::function<int(Cursor)>& compare) const;

 private:
  struct Child {
    uint64_t address = kNone, records = 0;
    size_t depth = 0;
  };

  [[nodiscard]] size_t pointer_bytes(size_t depth) const;
  [[nodiscard]] Files::Node read(Access& access, const Child& node) const;
  [[nodiscard]] Bytes record(Bytes node, uint64_t number) const;
  [[nodiscard]] Child child(Bytes bytes, const Child& node, uint64_t number) const;

  Volume volume_;
  std::string_view part_;
  size_t record_bytes_ = 0, count_bytes_ = 0;
  std::vector<size_t> total_bytes_{0};  ///< At each depth, the width of a count of all below it.
  Child root_;
};

}  // namespace safeio::hdf5
