#pragma once

#include <set>

#include "base/limits.h"
#include "errors/error.h"
#include "sources/folder/list_line.h"

namespace safeio::folder {

inline constexpr int kSurveyedLines = 1000;

struct Survey {
  Layout layout;
  size_t usual_labels = 0;  ///< Of a .lst's lines; 0 if none seems to be one.
  bool extensions = false;  ///< Whether most lines have a file name with an extension.
  int64_t first_line = 0;   ///< Titles and headers come before it.
  std::set<std::string, std::less<>> headings;  ///< Those, which joined lists repeat.
  std::vector<Notice> notices;
};

/// Goes by what most of a list's first lines are, so that a damaged one decides nothing.
Survey survey_list(const std::string& path, const Limits& limits, int64_t label_width);

/// Whether some dot in `text` has a letter after it.
bool mentions_file(std::string_view text);

}  // namespace safeio::folder
