// Looking into a file without making a source of it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sources/hdf5/dataset.h"
#include "sources/hdf5/element.h"

namespace safeio::hdf5 {

/// A dataset that is not yet prepared, or a member of one.
struct Item {
  Dataset dataset;
  Element element;
  bool member = false;
};

/// What `found` is, unless that is no dataset and no member.
std::optional<Item> item_of(Tree& tree, const Tree::Found& found, const std::string& name,
                            bool unpack);

/// Finds and prepares it, or throws.
Item open_item(Tree& tree, const std::string& path, const std::string& name, bool unpack);

/// Returns `work()`, with `where` in its errors. A file that was rewritten only looks damaged.
template <class Work>
auto at_place(Access& access, const Location& where, const Work& work) {
  try {
    auto result = work();
    access.verify();
    return result;
  } catch (Error& error) {
    error.at(where);
    if (error.skippable()) access.verify();
    throw;
  }
}

/// Calls `visit` for those of `names` that are datasets or members; without `names`, for all the
/// file's datasets, each followed by its members. In that case one that cannot be read has no item,
/// and the reason as `refusal`.
void describe(const std::string& path, const std::optional<std::vector<std::string>>& names,
              bool unpack, const Limits& limits,
              const std::function<void(const std::string& name, const Item* item,
                                       const std::string& refusal)>& visit);

struct Array {
  DType dtype;
  Dims shape;
  Buffer bytes;
};

/// A whole dataset of numbers, of any rank.
Array read_array(const std::string& path, const std::string& name, const Limits& limits);

/// A dataset that holds one string.
std::string read_text(const std::string& path, const std::string& name, const Limits& limits);

/// Throws if all of an item is more than one record may be.
void check_whole_size(const Item& item, const Limits& limits);

}  // namespace safeio::hdf5
