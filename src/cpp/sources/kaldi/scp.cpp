#include <filesystem>
#include <unordered_map>

#include "io/line_reader.h"
#include "io/sheet.h"
#include "sources/kaldi/table.h"
#include "storage/remote.h"

namespace safeio::kaldi {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// Reads "first:last", or ":" for everything.
bool parse_span(std::string_view text, int64_t& first, int64_t& last) {
  const size_t colon = text.find(':');
  return text == ":" ||
         (colon != kNone && parse_integer(text.substr(0, colon), first) &&
          parse_integer(text.substr(colon + 1), last) && 0 <= first && first <= last);
}

/// Removes a "[rows,columns]" from the end of `location`.
std::optional<Range> take_range(std::string_view& location) {
  const size_t open = location.rfind('[');
  if (open == kNone || location.find('/', open) != kNone) return std::nullopt;
  std::string_view text = location.substr(open + 1);
  const bool closed = text.ends_with(']');
  if (!closed && text.find_first_not_of("0123456789:,") != kNone) return std::nullopt;
  text.remove_suffix(closed ? 1 : 0);
  const size_t comma = text.find(',');
  Range range;
  if (!closed || !parse_span(text.substr(0, comma), range.first_row, range.last_row) ||
      (comma != kNone && !parse_span(text.substr(comma + 1), range.first_col, range.last_col))) {
    throw Error(ErrorKind::Format, cat("expected a range such as [0:99] or [0:99,0:12], but found ",
                                       quote(location.substr(open))));
  }
  location = location.substr(0, open);
  return range;
}

/// Removes a ":offset" from the end of `location`.
std::optional<uint64_t> take_offset(std::string_view& location) {
  const size_t colon = location.rfind(':');
  uint64_t offset = 0;
  if (colon == kNone || !parse_integer(location.substr(colon + 1), offset)) return std::nullopt;
  location = location.substr(0, colon);
  return offset;
}

void check_is_path(std::string_view location) {
  if (location.empty()) {
    throw Error(ErrorKind::Format, "expected a key and a location, but found only a key",
                "a line of an scp looks like 'utt1 feats.ark:17'");
  }
  if (location.ends_with('|') || location.starts_with('|') || location == "-") {
    throw Error(ErrorKind::Format,
                location == "-" ? "the scp names the standard input, which safeio never reads"
                                : cat("the scp names the command ", quote(location),
                                      ", and safeio never runs one"),
                "if you trust it, let Kaldi make an ark: copy-feats scp:in.scp ark:out.ark "
                "(or compute-mfcc-feats for sound)");
  }
  if (location.find('\0') != kNone) throw Error(ErrorKind::Format, "the location has a zero byte");
}

/// The key and the location on a line, which may have been through a spreadsheet.
std::pair<std::string_view, std::string_view> split_line(std::string_view line, Cells& cells) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  const size_t blank = line.find_first_of(" \t");
  const bool from_sheet = line.starts_with('"') || line.ends_with(',') || line.ends_with(';');
  if (from_sheet || blank == kNone) {
    // The first separator that follows a cell. A range's comma comes after it, or inside quotes.
    const size_t first = line.find_first_of(",;\t", line.starts_with('"') ? line.find('"', 1) : 0);
    const std::vector<std::string_view>& row =
        cells.split(line, first == kNone ? ' ' : line[first]);
    if (row.size() == 2 && row[0].find_first_of(" \t[") == kNone) return {row[0], row[1]};
    if (row.size() == 1) line = row[0];
  }
  if (const size_t gap = line.find_first_of(" \t"); gap != kNone) {
    return {line.substr(0, gap), trim(line.substr(gap))};
  }
  const size_t gap = line.find(kNoBreakSpace);
  return {line.substr(0, gap), gap == kNone ? "" : line.substr(gap + kNoBreakSpace.size())};
}

/// Opens each file that an scp names once.
class Files {
 public:
  Files(const std::string& scp, const std::string& root, std::string access, FileSet& set)
      : root_(root.empty() || root.ends_with('/') ? root : root + "/"),
        beside_(scp.substr(0, scp.rfind('/') + 1)),
        access_(std::move(access)),
        set_(set) {}

  uint32_t number(std::string_view location) {
    std::string name(location);
    if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
    std::string path = path_from(root_, name, access_);
    const std::string beside = path_from(beside_, name, access_);
    if (std::error_code ignored; !is_url(path) && !std::filesystem::exists(path, ignored) &&
                                 (is_url(beside) || std::filesystem::exists(beside, ignored))) {
      path = beside;
    }
    const auto added = static_cast<uint32_t>(set_.add(path));
    return numbers_[std::move(name)] = added;
  }

 private:
  std::string root_, beside_, access_;
  FileSet& set_;
  std::unordered_map<std::string, uint32_t> numbers_;
};

}  // namespace

void index_scp(const std::string& path, const std::string& root, const std::string& access,
               const Limits& limits, Table& table) {
  LineReader lines(path, limits);
  Files files(path, root, access, table.files);
  Cells cells;
  while (const std::optional<std::string_view> line = lines.next()) {
    if (is_filler(*line)) continue;
    auto [key, location] = split_line(*line, cells);
    std::optional<uint64_t> offset;
    try {
      check_is_path(location);
      const std::optional<Range> range = take_range(location);
      offset = take_offset(location);
      table.add(key, {.offset = offset.value_or(0), .file = files.number(location)}, range);
    } catch (Error& error) {
      if (error.kind == ErrorKind::MissingFile) {
        error = Error(error.kind, "no such file",
                      "relative paths are tried from the working directory, or from root= if it is "
                      "given, and then from the scp's folder")
                    .at(error.where);
      }
      if (error.where.path) {
        error.cause += cat(" (named on line ", lines.lineno(), " of ", path, ")");
        error.where.key = std::string(key);
      } else {
        error.at(lines.location());
      }
      // An ark holds many entries, so its absence is no fault of one.
      if (offset || !error.skippable()) throw;
      table.add_damaged(key, std::move(error));
    }
  }
}

}  // namespace safeio::kaldi
