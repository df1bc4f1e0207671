#include "sources/recordio/index_file.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "io/line_reader.h"
#include "sources/recordio/framing.h"
#include "sources/recordio/scan.h"

namespace safeio::recordio {
namespace {

/// A whole number, also when written as 3.000000.
std::optional<uint64_t> parse_whole(std::string_view text) {
  uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  const std::string_view rest = text.substr(static_cast<size_t>(end - text.data()));
  const bool zeros = rest.starts_with('.') && rest.find_first_not_of('0', 1) == rest.npos;
  if (failure != std::errc() || value >> 62 != 0 || !(rest.empty() || zeros)) return std::nullopt;
  return value;
}

/// `path` as one word of a shell command.
std::string shell_word(std::string_view path) {
  if (path.find_first_of(" \t\n'\"\\$`!&|;<>()[]{}*?#~") == path.npos) return std::string(path);
  std::string word = "'";
  for (const char c : path) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

std::string rebuild_hint(const std::string& records) {
  return cat("rebuild it with `safeio index --force ", shell_word(records),
             "`, or delete it: it is optional");
}

Error mismatch(const std::string& index, const File& records, std::string_view detail) {
  return Error(ErrorKind::Format,
               cat("the index ", index, " does not belong to ", records.path(), ": ", detail),
               rebuild_hint(records.path()))
      .at({.path = index});
}

/// Numbers stand for themselves, so that only names can collide.
uint64_t key_code(std::string_view key) {
  return parse_whole(key).value_or(std::hash<std::string_view>()(key) | uint64_t{1} << 63);
}

/// Sorts `values`, and throws if two lines gave the same one.
void refuse_repeats(std::deque<uint64_t>& values, bool keys, const std::string& path,
                    const File& records, const Limits& limits) {
  if (!std::ranges::is_sorted(values)) std::ranges::sort(values);
  const auto repeat = std::ranges::adjacent_find(values);
  if (repeat == values.end()) return;
  int64_t first_line = 0;
  parse_index(path, limits, [&](std::string_view key, uint64_t offset, int64_t lineno) {
    if ((keys ? key_code(key) : offset) != *repeat) return;
    if (first_line == 0) {
      first_line = lineno;
      return;
    }
    const size_t lines = values.size();
    const auto distinct = std::unique(values.begin(), values.end()) - values.begin();
    throw Error(ErrorKind::Format,
                cat("duplicate ", keys ? cat("key ", quote(key)) : cat("offset ", offset),
                    ", first on line ", first_line, ": ", with_commas(lines), " lines have ",
                    with_commas(distinct), keys ? " different keys" : " different offsets"),
                rebuild_hint(records.path()))
        .at({.path = path, .lineno = lineno});
  });
}

bool spot_check(const std::deque<uint64_t>& offsets, const File& records, size_t files) {
  FileWindow window(records);
  if (offsets.front() != 0) return false;
  return std::ranges::all_of(sample_places(offsets.size(), files), [&](size_t place) {
    const uint64_t next = place + 1 < offsets.size() ? offsets[place + 1] : records.size();
    return record_end(window, offsets[place], records.size()) == next;
  });
}

/// Tells a wrong index from a damaged file by walking the file. Returns what the walk found if
/// damage has shifted the records, since no offset after that point holds.
std::deque<uint64_t> reconcile(std::deque<uint64_t> offsets, const std::string& path,
                               const File& records) {
  std::deque<uint64_t> found;
  std::string disagreement;
  bool damaged = false, shifted = false;
  auto listed = offsets.begin();
  scan(records, [&](const Span& span) {
    found.push_back(span.offset);
    const auto first = listed;
    listed = std::lower_bound(first, offsets.end(), span.offset + span.size);
    damaged = damaged || !span.intact;
    if (!span.intact || !disagreement.empty()) return;
    if (first == listed || *first != span.offset) {
      disagreement = cat("it lacks the record at byte ", with_commas(span.offset));
    } else if (listed - first > 1) {
      disagreement = cat("no record starts at byte ", with_commas(first[1]));
    }
    shifted = damaged && !disagreement.empty();
  });
  if (disagreement.empty()) return offsets;
  if (shifted) return found;
  throw mismatch(path, records,
                 cat(disagreement, " (it lists ", with_commas(offsets.size()),
                     " records, and the file has ", with_commas(found.size()), ")"));
}

}  // namespace

void parse_index(const std::string& path, const Limits& limits,
                 const std::function<void(std::string_view, uint64_t, int64_t)>& visit) {
  LineReader lines(path, limits);
  bool first = true;
  while (const std::optional<std::string_view> line = lines.next()) {
    const size_t gap = line->find_last_of(" \t");
    const std::string_view key = gap == line->npos ? "" : trim(line->substr(0, gap));
    const std::optional<uint64_t> offset = parse_whole(line->substr(gap + 1));
    const bool header = first && line->find_first_of("0123456789") == line->npos;
    first = false;
    if (header) continue;
    if (key.empty() || !offset || key.find('\t') != key.npos) {
      throw Error(ErrorKind::Format,
                  cat("expected a key, a tab and a byte offset, but found ", quote(*line)),
                  "mend the line, or rebuild the index with `safeio index --force`")
          .at(lines.location());
    }
    visit(key, *offset, lines.lineno());
  }
}

std::deque<uint64_t> read_index(const std::string& path, const File& records, const Limits& limits,
                                size_t files) {
  require_plausible(records);
  std::deque<uint64_t> offsets, keys;
  parse_index(path, limits, [&](std::string_view key, uint64_t offset, int64_t /*lineno*/) {
    keys.push_back(key_code(key));
    offsets.push_back(offset);
  });
  if (offsets.empty()) throw mismatch(path, records, "it lists no records");
  refuse_repeats(keys, true, path, records, limits);
  keys = {};
  refuse_repeats(offsets, false, path, records, limits);
  if (spot_check(offsets, records, files)) return offsets;
  return reconcile(std::move(offsets), path, records);
}

std::vector<size_t> sample_places(size_t count, size_t files) {
  constexpr size_t kSmall = 2048, kSpread = 256, kFewest = 8;
  const size_t small = std::max(kSmall / files, kFewest);
  const size_t places = count <= small ? count : std::max(kSpread / files, kFewest);
  std::vector<size_t> chosen(places);
  for (size_t i = 1; i < places; ++i) chosen[i] = i * (count - 1) / (places - 1);
  return chosen;
}

}  // namespace safeio::recordio
