#pragma once

#include <deque>
#include <map>
#include <string>

#include "sources/kaldi/object.h"
#include "storage/file_set.h"

namespace safeio::kaldi {

/// The rows and columns that an scp line selects. Both ends count, and -1 is the last there is.
struct Range {
  int64_t first_row = 0, last_row = -1, first_col = 0, last_col = -1;

  /// Cuts `form` down, and `values` if given. Throws if the range lies outside it.
  void apply(Form& form, Values* values) const;
};

/// The index of an ark or an scp: each entry's key, and where its value is.
class Table {
 public:
  struct Entry {
    uint64_t offset = 0;
    int64_t lineno = 0;  ///< In an ark of text; else 0.
    uint32_t file = 0;
    uint32_t range = 0;  ///< 0 for none.
  };

  [[nodiscard]] int64_t size() const { return std::ssize(entries_); }
  [[nodiscard]] const Entry& entry(int64_t position) const { return entries_[position]; }
  [[nodiscard]] std::string_view key(int64_t position) const;
  [[nodiscard]] Location locate(int64_t position) const;

  /// A guess at the bytes of an entry, which errs on the large side. An scp has no sizes.
  [[nodiscard]] uint64_t likely_size(int64_t position) const;

  /// The error of an entry that indexing found to be damaged, or null.
  [[nodiscard]] const Error* damage(int64_t position) const;

  void add(std::string_view key, Entry entry, const std::optional<Range>& range = {});
  void add_damaged(std::string_view key, Error error);

  /// Reads an entry's value through `window`, which it moves to the right file.
  Object read(int64_t position, std::optional<CheckedWindow>& window, const Limits& limits,
              const Destinations& destinations = {}) const;

  FileSet files;

 private:
  std::deque<Entry> entries_;
  std::deque<size_t> key_ends_;
  std::string keys_;
  std::deque<Range> ranges_;
  std::map<int64_t, Error> damage_;
};

/// Adds the entries of an ark, and shows each good one to `seen`. Damage takes a position.
void index_ark(const std::string& path, const Limits& limits, Table& table,
               const std::function<void(const Object&)>& seen);

/// Adds the entries of an scp, without reading them. Relative paths are tried from `root`, and
/// then from the scp's own folder. No command is ever run. `access` is for the URLs that it names.
void index_scp(const std::string& path, const std::string& root, const std::string& access,
               const Limits& limits, Table& table);

}  // namespace safeio::kaldi
