#include <algorithm>
#include <array>

#include "io/text.h"
#include "sources/kaldi/table.h"
#include "storage/remote.h"

namespace safeio::kaldi {
namespace {

constexpr size_t kLongestKey = 1024;

/// Where an entry after a damaged one starts.
struct Restart {
  uint64_t offset;
  bool key_is_sure;
};

/// Whether `text`, which follows a space, opens a value.
bool opens_value(std::string_view text, bool text_arrays) {
  static constexpr auto kTypes = std::to_array<std::string_view>(
      {"FM \x04", "DM \x04", "FV \x04", "DV \x04", "CM ", "CM2 ", "CM3 ", "SM \x04"});
  const bool binary = text.starts_with(kBinaryMarker);
  if (binary) text.remove_prefix(kBinaryMarker.size());
  if (text.starts_with("<Nnet3Eg> ") || text.starts_with("<Nnet3ChainEg> ")) return true;
  if (!binary) return text_arrays && text.starts_with('[');
  if (text.size() > 5 && text[0] == '\x04' && text[5] == '\x04') return true;
  return std::ranges::any_of(kTypes, [&](std::string_view type) { return text.starts_with(type); });
}

/// Binary values end with no mark, so their last bytes may pass for the start of the next key.
/// Neighbouring keys nearly always start alike, which tells where it really starts.
std::optional<size_t> key_start(std::string_view run, std::string_view neighbor) {
  std::optional<size_t> best;
  ptrdiff_t longest = 1;
  for (size_t start = 0; start < run.size(); ++start) {
    const ptrdiff_t common =
        std::ranges::mismatch(neighbor, run.substr(start)).in1 - neighbor.begin();
    if (common == longest) best.reset();
    if (common > longest) best = start;
    longest = std::max(longest, common);
  }
  return best;
}

class ArkScanner {
 public:
  ArkScanner(const std::string& path, const Limits& limits, Table& table)
      : limits_(limits), table_(table), window_(table.files, table.files.add(path)) {
    const std::string_view start = window_.at(0, 2 * kLongestKey);
    offset_ = start.size() - unmarked(start).size();
    lineno_ = start.substr(0, 2 * kLongestKey).find('\0') == std::string_view::npos ? 1 : 0;
  }

  void run(const std::function<void(const Object&)>& seen) {
    const Scanning scanning(window_.file());
    for (bool key_is_sure = true;;) {
      Cursor gap(window_, offset_, 0, limits_);
      gap.skip_space(true);
      if (gap.at_end()) return;
      move_to(gap.offset());
      Cursor cursor(window_, offset_, lineno_, limits_);
      Table::Entry entry{offset_, lineno_, static_cast<uint32_t>(window_.number())};
      std::string key;
      try {
        key = cursor.token("a key");
        entry.offset = cursor.offset();
        if (lineno_ != 0) entry.lineno += count_lines(window_, offset_, entry.offset);
        const Object object = read_value(cursor);
        if (key_is_sure) {
          table_.add(key, entry);
          seen(object);
          last_key_ = key;
        } else {
          add_damaged("", entry,
                      Error(ErrorKind::Format, "this entry's key runs into the damage before it",
                            "read the ark through its scp, which has every key"));
        }
        move_to(cursor.offset());
        key_is_sure = true;
      } catch (Error& error) {
        if (!error.skippable()) throw;
        if (last_key_.empty() || (key_is_sure && key.starts_with(last_key_[0]))) last_key_ = key;
        add_damaged(key_is_sure ? key : "", entry, std::move(error));
        const Restart restart = find_restart(cursor, entry.offset);
        move_to(restart.offset);
        key_is_sure = restart.key_is_sure;
      }
    }
  }

 private:
  Object read_value(Cursor& cursor) {
    const std::string_view start = window_.at(cursor.offset() - 1, 4).substr(0, 4);
    const bool ended_line = start[0] == '\n';
    const size_t first = std::min(start.find_first_not_of(" \t", 1), start.size() - 1);
    if (start[first] == '[' || start[first] == '<') opener_ = start[first];
    if (ended_line && start.find('[') == std::string_view::npos)
      cursor.fail("expected a space and a value after this key");
    Object object = read_object(cursor);
    if (!cursor.binary() && object.kind == Object::Array && cursor.skip_space(false) != '\n') {
      cursor.mark();
      cursor.fail_expected("the end of the line",
                           cursor.peek(1) == "[" ? "posteriors are not supported"
                                                 : "lines must end in LF or CRLF, not in CR alone");
    }
    return object;
  }

  void add_damaged(std::string_view key, const Table::Entry& entry, Error error) {
    error.at({.path = window_.file().path(), .offset = entry.offset});
    if (entry.lineno != 0) error.at({.lineno = entry.lineno});
    table_.add_damaged(key, std::move(error));
  }

  void move_to(uint64_t offset) {
    if (lineno_ != 0) lineno_ += count_lines(window_, offset_, offset);
    offset_ = offset;
  }

  /// Searches on from where `failed` stopped, so that no byte is parsed twice.
  Restart find_restart(const Cursor& failed, uint64_t value) {
    constexpr size_t kBlock = 4096, kOpening = 32;
    const uint64_t size = window_.file().size();
    const bool text_file = lineno_ != 0, by_line = text_file && opener_ == 0;
    for (uint64_t block = std::max(failed.marked(), value); block < size; block += kBlock) {
      // A key may reach back before the block, but never to the start of the damaged entry.
      const uint64_t first = std::max(block - std::min<uint64_t>(block, kLongestKey), offset_);
      const std::string_view text = window_.at(first, block - first + kBlock + kOpening);
      const size_t end = std::min<size_t>(text.size(), block - first + kBlock);
      for (size_t at = block - first; at < end; ++at) {
        if (by_line && text[at] == '\n') return {first + at + 1, true};
        if (!is_blank(text[at]) || !opens_value(text.substr(at + 1), opener_ == '[')) continue;
        size_t stop = at;
        while (stop > 0 && is_blank(text[stop - 1])) --stop;
        size_t start = stop;
        while (start > 0 && is_visible(text[start - 1])) --start;
        if (start == stop || start == 0) continue;
        const std::string_view before = text.substr(0, start);
        if (text[at + 1] == '[' && !trim_end(before).ends_with('\n')) continue;
        if (text[at + 1] != '\0' || before.ends_with("Eg> ")) return {first + start, true};
        const auto skip = key_start(text.substr(start, stop - start), last_key_);
        return {first + start + skip.value_or(0), skip.has_value()};
      }
    }
    return {size, true};
  }

  static std::string_view trim_end(std::string_view text) {
    return text.substr(0, text.find_last_not_of(" \t") + 1);
  }

  const Limits& limits_;
  Table& table_;
  CheckedWindow window_;
  uint64_t offset_ = 0;
  int64_t lineno_ = 0;  ///< At `offset_`; 0 in a binary file.
  char opener_ = 0;     ///< What the values of text have started with: '[', '<' or neither.
  std::string last_key_;
};

}  // namespace

void index_ark(const std::string& path, const Limits& limits, Table& table,
               const std::function<void(const Object&)>& seen) {
  ArkScanner(path, limits, table).run(seen);
}

}  // namespace safeio::kaldi
