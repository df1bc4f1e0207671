#include "sources/hdf5/patterns.h"

#include <algorithm>

namespace safeio::hdf5 {

Pattern::Pattern(std::string pattern) : pattern_(std::move(pattern)) {}

std::vector<std::string> Pattern::matches(Tree& tree, const Handle& root) const {
  std::vector<std::string> found;
  add_matches(tree, root, pattern_, "", found);
  return found;
}

void Pattern::add_matches(Tree& tree, const Handle& group, std::string_view rest,
                          const std::string& before, std::vector<std::string>& found) const {
  const size_t star = rest.find('*'), start = rest.rfind('/', star) + 1,
               end = std::min(rest.find('/', star), rest.size());
  const std::string_view head = rest.substr(start, star - start),
                         tail = rest.substr(star + 1, end - star - 1);
  const auto [node, unreached] = tree.find(group, rest.substr(0, start));
  if (!unreached.empty()) return;
  const std::string_view later = rest.substr(end);
  for (const Link& link : node->links) {
    const std::string_view name = link.name;
    if (name.size() < head.size() + tail.size() || !name.starts_with(head) || !name.ends_with(tail))
      continue;
    if (name == "#refs#" || name == "#subsystem#") continue;
    const std::string match =
        before + std::string(name.substr(head.size(), name.size() - head.size() - tail.size()));
    if (later.find('*') == std::string_view::npos) {
      found.push_back(match);
    } else {
      add_matches(tree, tree.find(node->object.handle, name).node->object.handle, later.substr(1),
                  match + "/", found);
    }
  }
}

std::string Pattern::path(std::string_view match) const {
  std::string path;
  for (const char letter : pattern_) {
    const std::string_view part = match.substr(0, match.find('/'));
    if (letter != '*') {
      path += letter;
      continue;
    }
    path += part;
    match.remove_prefix(std::min(part.size() + 1, match.size()));
  }
  return path;
}

}  // namespace safeio::hdf5
