#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "errors/error.h"

namespace safeio::folder {

/// File names with their labels and ids, packed so that millions take little memory.
class ImageList {
 public:
  struct Row {
    std::string_view name;  ///< Absolute, or relative to a root.
    std::span<const double> labels;
    int64_t id = 0;
    int64_t lineno = 0;
    std::string_view key;  ///< A map file's key, if it isn't a number.
  };

  void add(const Row& row);

  /// Gives a position to a line that could not be understood. Its row has no name and no labels.
  void add_damaged(const Error& error);

  /// Gives the rows at some positions other names.
  void rename(const std::map<int64_t, std::string>& names);

  [[nodiscard]] int64_t size() const { return std::ssize(entries_); }

  /// Valid until the next change.
  [[nodiscard]] Row operator[](int64_t position) const;

  /// What is wrong with each damaged line, by position.
  [[nodiscard]] const std::map<int64_t, Error>& damage() const { return damage_; }

  [[nodiscard]] bool has_named_keys() const { return has_named_keys_ || !labelled; }

  /// The positions of the names that have other characters.
  [[nodiscard]] std::vector<int64_t> not_ascii() const;

  /// Of every row's name, key, id and labels.
  [[nodiscard]] uint32_t checksum() const;

  std::vector<Notice> notices;
  std::string path;      ///< The list file, if there is one.
  bool is_map = false;   ///< Whether that is a map file rather than a .lst.
  bool labelled = true;  ///< If not, no row has labels, and its name is its key.

 private:
  struct Entry {
    size_t name_end = 0, key_end = 0, labels_end = 0;
    int64_t id = 0, lineno = 0;
  };

  std::vector<Entry> entries_;
  std::string text_;
  std::vector<double> labels_;
  std::map<int64_t, Error> damage_;
  bool has_named_keys_ = false;
};

}  // namespace safeio::folder
