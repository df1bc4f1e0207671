#include "sources/recordio/scan.h"

#include <algorithm>

#include "io/sniff.h"
#include "sources/recordio/framing.h"
#include "storage/remote.h"

namespace safeio::recordio {
namespace {

constexpr std::string_view kMagicText = "\x0A\x23\xD7\xCE";

Error wrong_kind(const File& file) {
  FileWindow window(file);
  return Error(ErrorKind::Format,
               file.size() == 0
                   ? "the file is empty"
                   : cat("expected a RecordIO file, but found ", describe(window.at(0, 512))),
               "`safeio pack` makes a .rec from a folder of images")
      .at({.path = file.path()});
}

class Scanner {
 public:
  explicit Scanner(const File& file) : window_(file), size_(file.size()) {}

  /// Whether the file ends at `offset`, or goes on with as much of the magic word as fits.
  bool boundary(uint64_t offset) {
    return kMagicText.starts_with(as_text(window_.at(offset, 4)).substr(0, 4));
  }

  std::optional<uint64_t> end_of(uint64_t offset) { return record_end(window_, offset, size_); }

  /// The first record that starts in [from, limit), or else `limit`. Lost bytes can shift records
  /// off their alignment, but a payload may hold an unaligned magic word, so such a candidate
  /// counts only if another record follows it.
  uint64_t next_record(uint64_t from, uint64_t limit, uint64_t aligned_with) {
    while (from < limit) {
      const std::string_view text = as_text(window_.at(from, 4));
      if (text.size() < 4) break;
      const size_t found = text.find(kMagicText);
      if (found == std::string_view::npos) {
        from += text.size() - 3;
        continue;
      }
      from += found;
      if (from >= limit) break;
      const std::optional<uint64_t> end = end_of(from);
      if (end && ((from - aligned_with) % 4 == 0 || boundary(*end))) return from;
      ++from;
    }
    return limit;
  }

 private:
  FileWindow window_;
  uint64_t size_;
};

}  // namespace

void require_plausible(const File& file) {
  FileWindow window(file);
  const Bytes start = window.at(0, 512);
  if (as_text(start).starts_with(kMagicText)) return;
  if (start.empty() || identify(start) != Content::Unknown) throw wrong_kind(file);
}

void scan(const File& file, const std::function<void(const Span&)>& visit) {
  require_plausible(file);
  const Scanning scanning(file);
  Scanner scanner(file);
  const uint64_t size = file.size();
  if (!scanner.boundary(0)) {
    constexpr uint64_t kLongestDamagedStart = 256 << 20;
    const uint64_t limit = std::min(size, kLongestDamagedStart);
    if (scanner.next_record(0, limit, 0) == limit) throw wrong_kind(file);
  }
  for (uint64_t offset = 0; offset < size;) {
    const std::optional<uint64_t> end = scanner.end_of(offset);
    // With no record after it, either this one's length or the next one's start is damaged. It
    // is the length if another record starts inside this one.
    const uint64_t next = end && scanner.boundary(*end)
                              ? *end
                              : scanner.next_record(offset + 1, end.value_or(size), offset);
    visit({offset, next - offset, next == end});
    offset = next;
  }
}

}  // namespace safeio::recordio
