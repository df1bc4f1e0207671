#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sources/kaldi/object.h"

namespace safeio::kaldi {

/// Learns a table's fields from its entries. The first few vote, so that an odd one is reported
/// and not taken for the rule.
class Schema {
 public:
  /// `targets`: whether the outputs of plain examples are fields too.
  explicit Schema(bool targets) : targets_(targets) {}

  void add(const Object& object);

  /// Whether further entries can change nothing.
  [[nodiscard]] bool settled() const;

  /// The commonest object, with only the parts that are fields; none if nothing was added.
  [[nodiscard]] std::optional<Object> usual() const;

  /// The number of rows, if that part has had the same in every entry.
  [[nodiscard]] std::optional<int64_t> constant_rows(const std::string& name) const;

  [[nodiscard]] bool is_field(const Part& part) const {
    return part.role == Part::Input || (targets_ && part.role == Part::Target);
  }

 private:
  bool targets_;
  std::vector<Object> voters_;
  std::optional<Object> empty_;
  std::map<std::string, std::optional<int64_t>> rows_;
};

/// Makes an array that was read as `form` fit `usual`, or throws a SchemaError.
void conform(Form form, const Form& usual, Values& values);

}  // namespace safeio::kaldi
