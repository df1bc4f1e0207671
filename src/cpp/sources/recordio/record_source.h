#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "sources/labels.h"
#include "sources/source.h"
#include "storage/file_set.h"

namespace safeio::recordio {

struct RecordFile {
  std::string path;
  std::optional<std::string> index;
};

/// Image records from RecordIO files, in the order in which they are stored. The fields are
/// `data` (encoded) and `label`. The index in memory takes 16 bytes a record.
class RecordSource final : public Source {
 public:
  RecordSource(const std::vector<RecordFile>& files, const LabelOptions& labels,
               const Limits& limits, bool checksums = true);

  [[nodiscard]] int64_t size() const override { return static_cast<int64_t>(entries_.size()); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;
  [[nodiscard]] Location locate(int64_t position) const override;

  /// A reader that leaves `data` empty, and so reads little more than each record's header.
  [[nodiscard]] std::unique_ptr<Reader> label_reader() const;

  /// Where InsightFace's metadata records are, which take no position.
  [[nodiscard]] std::vector<Location> metadata() const;

 private:
  class RecordReader;

  struct Entry {
    uint64_t offset = 0;
    uint32_t size = 0;  ///< Up to the next record, or as much of that as fits.
    uint32_t file : 31 = 0;
    uint32_t overrun : 1 = 0;  ///< A damaged span whose framing may look whole.
  };

  void add_file(const RecordFile& file, size_t files);
  [[nodiscard]] Field find_label_field(const LabelOptions& labels) const;
  bool set_aside_metadata(size_t first_entry, const File& file);

  bool checksums_;  ///< Whether records that have one are verified.
  FileSet files_;
  std::deque<Entry> entries_;  // A vector would need twice the memory while it grows.
  std::vector<Entry> metadata_;
  std::vector<bool> class_is_first_label_;  ///< For each file.
};

}  // namespace safeio::recordio
