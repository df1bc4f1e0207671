// Lines of text, .lst files and map files. No file that a list names is opened.

#include "io/line_reader.h"
#include "sources/folder/folder_source.h"
#include "sources/folder/list_file.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

namespace {

/// Compares LineReader with the plainest way to split `text`.
void check_lines(const std::string& path, std::string_view text, const Limits& limits) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return;
  LineReader lines(path, limits);
  for (int64_t lineno = 1; !text.empty(); ++lineno) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (!trim(line).empty()) REQUIRE(lines.next() == trim(line) && lines.lineno() == lineno);
  }
  REQUIRE(!lines.next());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  const std::string path = scratch_file("a.lst", input.file);
  Limits limits;
  if (input.choose(8) == 1) limits.line_bytes = 40;
  succeeds([&] {
    check_lines(path, as_text(input.file), limits);
    const auto list = std::make_shared<folder::ImageList>(folder::read_list(path, limits));
    const folder::FolderSource source(list, "", {}, limits);
    SampleReader labels(source, source.label_reader());
    for (int64_t position = 0; position < list->size(); ++position) {
      const bool damaged = list->damage().contains(position);
      REQUIRE((*list)[position].name.empty() == damaged);
      REQUIRE(!(outcome_of(labels, position) && damaged));
    }
  });
  return 0;
}
