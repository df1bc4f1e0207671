#include <filesystem>
#include <unordered_map>

#include "io/line_reader.h"
#include "sources/kaldi/table.h"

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

/// Opens each file that an scp names once.
class Files {
 public:
  Files(const std::string& scp, const std::string& root, FileSet& set)
      : root_(root), beside_(std::filesystem::path(scp).parent_path()), set_(set) {}

  uint32_t number(std::string_view location) {
    std::string name(location);
    if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
    std::filesystem::path path = root_ / name;
    if (std::error_code ignored; !exists(path, ignored) && exists(beside_ / name, ignored))
      path = beside_ / name;
    const auto added = static_cast<uint32_t>(set_.add(path));
    return numbers_[std::move(name)] = added;
  }

 private:
  std::filesystem::path root_, beside_;
  FileSet& set_;
  std::unordered_map<std::string, uint32_t> numbers_;
};

}  // namespace

void index_scp(const std::string& path, const std::string& root, const Limits& limits,
               Table& table) {
  LineReader lines(path, limits);
  Files files(path, root, table.files);
  while (const std::optional<std::string_view> line = lines.next()) {
    const std::string_view key = line->substr(0, line->find_first_of(" \t"));
    std::string_view location = trim(line->substr(key.size()));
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
