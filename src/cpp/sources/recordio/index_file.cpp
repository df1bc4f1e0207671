#include "sources/recordio/index_file.h"

#include <algorithm>
#include <optional>

#include "io/line_reader.h"
#include "io/sheet.h"
#include "io/typed_number.h"
#include "sources/recordio/framing.h"
#include "sources/recordio/scan.h"
#include "storage/wishes.h"

namespace safeio::recordio {
namespace {

using Text = std::string_view;

constexpr int kMostHeadings = 4;  // A title, a header, and the like.

std::optional<uint64_t> parse_whole(Text text) {
  const int64_t value = whole_number(text).value_or(-1);
  return value >> 62 == 0 ? std::optional<uint64_t>(value) : std::nullopt;
}

/// A line's key and offset. The key is empty if the line has no two columns.
std::pair<Text, Text> split_line(Text line, char separator, Cells& cells) {
  if (separator == ' ' || (separator == '\t' && !line.ends_with('"'))) {
    const size_t gap = line.find_last_of(" \t");
    const Text key = gap == Text::npos ? "" : trim(line.substr(0, gap));
    if (!key.starts_with('"'))
      return {key.find('\t') == Text::npos ? key : "", line.substr(gap + 1)};
  }
  const std::vector<Text>& row = cells.split(line, separator);
  return row.size() == 2 ? std::pair(row[0], row[1]) : std::pair<Text, Text>();
}

/// The separator with which a line is a key and an offset, or 0.
char separator_of(Text line, Cells& cells) {
  for (const char separator : {'\t', ';', ',', ' '}) {
    if (line.find(separator) == Text::npos) continue;
    const auto [key, offset] = split_line(line, separator, cells);
    if (!key.empty() && parse_whole(offset)) return separator;
  }
  return 0;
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
  const size_t digits = std::min(key.find_first_not_of("0123456789"), key.size());
  const bool plain = digits == key.size() ||
                     (key[digits] == '.' && key.find_first_not_of('0', digits + 1) == Text::npos);
  return plain_number<uint64_t>(key.substr(0, plain ? digits : 0))
      .value_or(std::hash<std::string_view>()(key) | uint64_t{1} << 63);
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
  // Each look at a remote file costs a request, but for its start, which came with its opening.
  constexpr size_t kManyFiles = 16, kFewerPlaces = 256, kLook = 512;
  const bool remote = is_url(records.path());
  std::vector<size_t> places = sample_places(offsets.size(), remote ? kFewerPlaces : files);
  if (remote && files > kManyFiles) places = {0};
  const ReadAhead ahead([&] {
    for (const size_t place : places) records.will_need(offsets[place], kLook);
  });
  return std::ranges::all_of(places, [&](size_t place) {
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
  Cells cells;
  char separator = 0;
  int headings = 0;
  while (const std::optional<Text> line = lines.next()) {
    // A key may be any text, so a line with a tab and a number is never a comment.
    if (is_filler(*line) && separator_of(*line, cells) != '\t') continue;
    if (separator == 0) {
      separator = separator_of(*line, cells);
      const bool heading = line->find_first_of("0123456789") == Text::npos;
      if (heading && ++headings <= kMostHeadings) continue;
    }
    const auto [key, text] = split_line(*line, separator == 0 ? '\t' : separator, cells);
    const std::optional<uint64_t> offset = parse_whole(text);
    if (key.empty() || !offset) {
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
