#pragma once

#include <string>
#include <vector>

#include "sources/hdf5/tree.h"

namespace safeio::hdf5 {

/// The paths that a pattern such as "patients/*/image" may stand for. Each of its parts may have
/// one '*'.
class Pattern {
 public:
  explicit Pattern(std::string pattern);

  /// What the stars stand for in each group or link that fits them, joined by '/'. What follows the
  /// last part with a star need not be there.
  [[nodiscard]] std::vector<std::string> matches(Tree& tree, const Handle& root) const;

  [[nodiscard]] const std::string& text() const { return pattern_; }
  [[nodiscard]] std::string path(std::string_view match) const;

 private:
  void add_matches(Tree& tree, const Handle& group, std::string_view rest,
                   const std::string& before, std::vector<std::string>& found) const;

  std::string pattern_;
};

}  // namespace safeio::hdf5
