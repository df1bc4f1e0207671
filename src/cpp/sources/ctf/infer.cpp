#include "sources/ctf/infer.h"

#include <algorithm>

#include "sources/ctf/index.h"
#include "sources/ctf/lines.h"
#include "storage/remote.h"

namespace safeio::ctf {
namespace {

class Tally {
 public:
  void add(std::string_view values) {
    int64_t words = 0, pairs = 0;
    for (std::string_view word; !(word = take_word(values)).empty(); ++words) {
      const size_t colon = word.find(':');
      int32_t index = 0;
      if (colon == std::string_view::npos) continue;
      ++pairs;
      if (parse_integer(word.substr(0, colon), index)) top_index_ = std::max(top_index_, index);
    }
    if (2 * pairs > words) {
      ++sparse_;
    } else if (words > 0) {
      ++dense_;
      ++widths_[words];
    }
  }

  [[nodiscard]] Stream stream(const std::string& name) const {
    if (dense_ == 0 || sparse_ > dense_) return {name, name, int64_t{top_index_} + 1, true};
    for (const auto& [width, count] : widths_) {
      if (2 * count > dense_) return {name, name, width, false};
    }
    return {name, name, widths_.rbegin()->first, false};
  }

 private:
  std::map<int64_t, uint64_t> widths_;
  uint64_t dense_ = 0, sparse_ = 0;
  int32_t top_index_ = 0;
};

/// Every sequence must have each stream, so a name that most of them lack is not one.
std::vector<std::string> stream_names(const Index& index) {
  constexpr size_t kMostStreams = 1024;
  const auto count = [&](const std::string& name) { return index.names.at(name).count; };
  std::vector<std::string> names = index.ordered_names();
  const uint64_t most = count(std::ranges::max(names, {}, count));
  const uint64_t usual = std::min<uint64_t>(index.sequences.size(), most);
  std::erase_if(names, [&](const std::string& name) { return 2 * count(name) < usual; });
  names.resize(std::min(names.size(), kMostStreams));
  std::vector<std::string> kept;
  for (const std::string& name : names) {
    const auto meant = [&](const std::string& other) { return index.misspells(name, other); };
    if (count(name) >= usual || std::ranges::none_of(names, meant)) kept.push_back(name);
  }
  return kept;
}

}  // namespace

std::vector<Stream> infer_streams(const std::string& path, const Limits& limits) {
  const File file(path);
  const std::vector<std::string> names = stream_names(build_index(file, limits, false));
  std::map<std::string_view, Tally> tallies;
  for (const std::string& name : names) tallies[name];
  const Scanning scanning(file);
  Lines lines(file, limits);
  while (const std::optional<std::string_view> line = lines.next()) {
    for (size_t at = 0; const std::optional<Item> item = next_item(*line, at);) {
      if (const auto tally = tallies.find(item->name); tally != tallies.end())
        tally->second.add(item->values);
    }
  }
  std::vector<Stream> streams;
  streams.reserve(names.size());
  for (const std::string& name : names) streams.push_back(tallies[name].stream(name));
  return streams;
}

}  // namespace safeio::ctf
