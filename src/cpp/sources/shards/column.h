#pragma once

#include "sources/shards/cell.h"
#include "sources/source.h"

namespace safeio::shards {

/// What the user asked of one field.
struct Wish {
  std::string name;
  std::vector<std::string> parts;  ///< Each sample gives the first of these that it has.
  bool optional = false;           ///< The field is left out if the first samples lack it.
  bool varying = false;            ///< Its first axis varies, whatever the first samples show.

  [[nodiscard]] const Part* find_in(const Record& record) const;
};

/// A field, and the parts from which it comes.
struct Column {
  Wish wish;
  Field field;
  bool text = false;     ///< Its bytes are delivered as a string.
  bool strings = false;  ///< Its bytes are taken as they are, and are no array.

  /// Puts a cell in its place, or throws an error whose cause goes on from the part's name.
  void store(const Cell& cell, Value& value) const;
};

/// Tells a field's type and shape from the cells of a few samples.
class ColumnSurvey {
 public:
  explicit ColumnSurvey(Wish wish) : wish_(std::move(wish)) {}

  void add(Coding coding, const Cell& cell);

  [[nodiscard]] const Wish& wish() const { return wish_; }
  [[nodiscard]] bool empty() const { return seen_.empty(); }

  /// Whether a part's very name has said what it holds.
  [[nodiscard]] bool settled() const { return settled_; }

  /// The first field is an image unless its cells show otherwise.
  [[nodiscard]] Column result(bool first) const;

 private:
  enum class Look : uint8_t { Nothing, Image, Text, Number, Binary, Numbers };

  struct Seen {
    Look look;
    Cell cell;  ///< Without its bytes.
  };

  [[nodiscard]] Look look_of(Coding coding, const Cell& cell) const;
  [[nodiscard]] Field field_of_numbers() const;

  Wish wish_;
  std::vector<Seen> seen_;
  bool settled_ = false;
};

}  // namespace safeio::shards
