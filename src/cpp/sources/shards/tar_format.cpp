#include <algorithm>

#include "io/decimal.h"
#include "sources/shards/format.h"
#include "sources/shards/tar_scan.h"
#include "sources/shards/words.h"

namespace safeio::shards {
namespace {

using namespace tar;

/// Energon's: the offset of each sample's first header, and then that of their end.
std::optional<Index> parse_offsets(Bytes sidecar, uint64_t size) {
  if (sidecar.empty() || sidecar.size() % sizeof(uint64_t) != 0) return std::nullopt;
  Index index;
  auto start = load<uint64_t>(sidecar.data());
  for (size_t at = sizeof start; at < sidecar.size(); at += sizeof start) {
    const auto end = load<uint64_t>(&sidecar[at]);
    if (start % kBlock != 0 || end % kBlock != 0 || end <= start || end > size) return std::nullopt;
    index.add(start, end);
    start = end;
  }
  return index;
}

/// DALI's: a line a sample, with each member's extension, data offset, size and name. It doesn't
/// say where headers start, so a sample starts where the last one ends.
std::optional<Index> parse_members(std::string_view text, uint64_t size) {
  WordedLines lines(text);
  const std::vector<std::string_view>& words = lines.next();
  size_t left = 0;
  if (words.size() != 2 || words[0] != "v1.2" || !parse_integer(words[1], left))
    return std::nullopt;
  Index index;
  std::string_view key;
  for (uint64_t end = 0; !lines.next().empty(); --left) {
    if (words.size() % 4 != 0) return std::nullopt;
    for (size_t i = 0; i < words.size(); i += 4) {
      uint64_t offset = 0, count = 0;
      if (!parse_integer(words[i + 1], offset) || !parse_integer(words[i + 2], count) ||
          offset <= end || offset % kBlock != 0 || offset > size || count > size - offset) {
        return std::nullopt;
      }
      end = offset + padded(count);
      const std::optional<Name> name = split_name(words[i + 3]);
      if (!name) continue;
      if (name->key == key) index.drop_last();
      index.add(index.end(), end);
      key = name->key;
    }
  }
  return left == 0 ? std::optional(std::move(index)) : std::nullopt;
}

void refuse_repeats(const Record& record) {
  std::vector<std::string_view> names;
  names.reserve(record.parts.size());
  for (const Part& part : record.parts) names.push_back(part.name);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw Error(ErrorKind::Format, cat("the sample has two members that end in ", quote(*twice)),
                "give each sample a key of its own; a key ends at the name's first dot");
  }
}

class TarFormat final : public Format {
 public:
  [[nodiscard]] Words words() const override {
    return {"a tar archive", "member", "a header is wrong, or bytes are missing",
            "a sample's members must be neighbours, as `tar --sort=name` stores them; or name "
            "others in fields=, or pass on_error=\"skip\" to the loader"};
  }
  [[nodiscard]] bool has_keys() const override { return true; }
  [[nodiscard]] bool starts(Bytes start) const override { return is_header(start); }
  [[nodiscard]] uint64_t longest_trailer() const override { return kEndMark + kRecord; }

  [[nodiscard]] Index scan(Window& window, uint64_t offset, const Limits&) const override {
    return tar::scan(window, offset);
  }

  [[nodiscard]] std::optional<Index> parse_sidecar(Bytes sidecar, uint64_t size) const override {
    const bool binary = !sidecar.empty() && sidecar[0] == 0;
    auto index = binary ? parse_offsets(sidecar, size) : parse_members(as_text(sidecar), size);
    return index && index->end() < size ? index : std::nullopt;
  }

  [[nodiscard]] std::string sidecar(const Index& index) const override {
    std::vector<uint64_t> offsets(index.size() + 1, index.end());
    for (size_t i = 0; i < index.size(); ++i) offsets[i] = index[i].start;
    return {reinterpret_cast<const char*>(offsets.data()), offsets.size() * sizeof(uint64_t)};
  }

  void parse(Window& window, const Span& span, const Limits&, Record& record) const override {
    record = {};
    Member member;
    for (uint64_t offset = span.start; offset < span.end; offset = member.end()) {
      const Found found = read_member(window, offset, member);
      if (found == Found::Zeros && end_of_zeros(window, offset, span.end) == span.end) break;
      if (found != Found::Member)
        throw Misplaced(cat("there is no good header at byte ", with_commas(offset)));
      std::optional<Name> name = member.regular ? split_name(member.name) : std::nullopt;
      if (!name) continue;
      if (record.parts.empty()) record.key = name->key;
      if (name->key != record.key || member.end() > span.end)
        throw Misplaced(cat("the index does not match the member ", quote(member.name)));
      const Coding coding = coding_of(name->extension);
      record.parts.push_back({std::move(name->extension), coding, member.data, member.size});
    }
    if (record.parts.empty()) throw Misplaced("there is no sample where the index has one");
    refuse_repeats(record);
  }
};

}  // namespace

const Format& tar_format() {
  static const TarFormat format;
  return format;
}

}  // namespace safeio::shards
