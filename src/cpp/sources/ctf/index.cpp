#include "sources/ctf/index.h"

#include <algorithm>
#include <numeric>

#include "io/sniff.h"
#include "sources/ctf/lines.h"
#include "sources/ctf/syntax.h"
#include "storage/remote.h"

namespace safeio::ctf {
namespace {

void count_names(std::string_view line, Index& index) {
  constexpr size_t kMostNames = 65536, kLongestName = 1024;
  for (size_t at = 0; const std::optional<Item> item = next_item(line, at);) {
    if (const auto known = index.names.find(item->name); known != index.names.end()) {
      ++known->second.count;
    } else if (!item->name.empty() && item->name.size() <= kLongestName &&
               index.names.size() < kMostNames) {
      index.names.emplace(item->name, Index::Name{1, index.names.size()});
    }
  }
}

void find_repeats(Index& index, const std::vector<bool>& has_id) {
  const auto id = [&](int64_t position) { return index.sequences[position].id; };
  std::vector<int64_t> order;
  for (int64_t position = 0; position < std::ssize(has_id); ++position) {
    if (has_id[position]) order.push_back(position);
  }
  std::ranges::stable_sort(order, {}, id);
  for (size_t i = 1, first = 0; i < order.size(); ++i) {
    if (id(order[i]) != id(order[first])) first = i;
    if (first != i) index.repeats[order[i]] = index.sequences[order[first]].lineno;
  }
}

enum class Grouping { ById, DamageApart, ByLine };

/// `merged_damage` tells whether a line with no readable start was put into a sequence.
Index scan(const File& file, const Limits& limits, Grouping grouping, bool& merged_damage) {
  const Scanning scanning(file);
  Index index;
  Lines lines(file, limits);
  index.newline = lines.newline();
  std::optional<bool> uses_ids;
  if (grouping == Grouping::ByLine) uses_ids = false;
  std::optional<uint64_t> current;
  std::vector<bool> has_id;
  bool ascending = true;
  while (const std::optional<std::string_view> line = lines.next()) {
    const Head head = parse_head(*line);
    if (head.kind == Head::Blank && line->size() <= limits.line_bytes) continue;
    count_names(*line, index);
    const bool numbered = head.kind == Head::Id;
    const bool damaged = !numbered && head.kind != Head::NoId;
    if (!uses_ids && !damaged) uses_ids = numbered;
    const bool keyed = numbered && *uses_ids;
    if (numbered && !keyed && index.first_ignored_id == 0) index.first_ignored_id = lines.lineno();

    if (current && (numbered ? head.id == *current : !damaged || grouping == Grouping::ById)) {
      (damaged ? merged_damage : index.has_long_sequence) = true;
      continue;
    }
    ascending = ascending && !(keyed && current && head.id < *current);
    if (keyed) current = head.id;
    has_id.push_back(keyed);
    index.sequences.push_back(
        {lines.offset(), lines.lineno(), keyed ? head.id : index.sequences.size()});
  }
  if (!ascending) find_repeats(index, has_id);
  return index;
}

}  // namespace

bool Index::misspells(std::string_view name, std::string_view meant) const {
  const auto rare = names.find(name), common = names.find(meant);
  if (rare == names.end() || common == names.end()) return false;
  const Name &slip = rare->second, &right = common->second;
  const bool alone = slip.count == 1 && (right.count > 1 || right.order < slip.order);
  return (alone || slip.count * 10 <= right.count) && resembles(name, meant);
}

std::vector<std::string> Index::ordered_names() const {
  std::vector<std::string> ordered(names.size());
  for (const auto& [name, use] : names) ordered[use.order] = name;
  return ordered;
}

Index build_index(const File& file, const Limits& limits, bool by_line) {
  bool merged_damage = false;
  Index index = scan(file, limits, by_line ? Grouping::ByLine : Grouping::ById, merged_damage);
  // Where no sequence has two lines, a damaged line is a sample of its own.
  if (merged_damage && !index.has_long_sequence)
    index = scan(file, limits, Grouping::DamageApart, merged_damage);
  if (index.names.empty()) {
    FileWindow window(file);
    throw Error(ErrorKind::Format, cat("expected samples such as '|features 1 2 3', but found ",
                                       describe(window.at(0, 512))))
        .at({.path = file.path(), .lineno = 1, .colno = 1});
  }
  return index;
}

}  // namespace safeio::ctf
