#include "sources/recordio/record_source.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/decimal.h"
#include "io/sniff.h"
#include "sources/recordio/checksum.h"
#include "sources/recordio/framing.h"
#include "sources/recordio/image_record.h"
#include "sources/recordio/index_file.h"
#include "sources/recordio/scan.h"
#include "storage/wishes.h"

namespace safeio::recordio {
namespace {

constexpr size_t kSignatureBytes = 32;

std::optional<uint64_t> id2_at(const File& file, uint64_t offset) {
  std::array<uint8_t, kFrameBytes + ImageRecord::kHeaderBytes> head{};
  if (offset + head.size() > file.size()) return std::nullopt;
  file.read(offset, head.data(), head.size());
  if (load<uint32_t>(head.data()) != kMagic) return std::nullopt;
  return load<uint64_t>(&head[head.size() - sizeof(uint64_t)]);
}

/// A wrong count of labels puts the image's start in the wrong place.
bool image_follows_labels(const ImageRecord& record) {
  const std::string_view start = as_text(record.image);
  return identify(record.image) == Content::Image || start.starts_with("BM") ||
         (start.size() > 1 && start[0] == 'P' && is_digit(start[1]));
}

}  // namespace

class RecordSource::RecordReader final : public Reader {
 public:
  RecordReader(const RecordSource& source, bool images) : source_(source), images_(images) {}

  void read(int64_t position, Sample& sample) override {
    const ImageRecord record = fetch(position, sample.notices);
    sample.id = record.id;
    sample.values[0].bytes = images_ ? record.image : Bytes{};
    labels_.resize(label_count(position, record));
    for (size_t i = 0; i < labels_.size(); ++i) labels_[i] = record.label(i);
    try {
      store_labels(labels_, source_.fields()[1], sample.values[1], label_scratch_);
    } catch (Error& error) {
      if (!image_follows_labels(record)) {
        error.hint = "no image follows the labels, so the record's header may be damaged";
      }
      throw;
    }
  }

  void will_need(int64_t position) override {
    const Entry& entry = source_.entries_[position];
    file_of(entry).will_need(entry.offset,
                             images_ ? entry.size : std::min<size_t>(entry.size, head_.size()));
  }

  [[nodiscard]] size_t label_count(int64_t position, const ImageRecord& record) const {
    const bool single = source_.class_is_first_label_[source_.entries_[position].file];
    return single ? 1 : record.label_count();
  }

  ImageRecord fetch(int64_t position, std::vector<Notice>& notices) {
    const Entry& entry = source_.entries_[position];
    const File& file = file_of(entry);
    if (!images_ && !entry.overrun) {
      const std::optional<ImageRecord> header = fetch_header(file, entry);
      if (header && (!claims_checksum(header->id2) || labels_agree(*header))) return *header;
    }
    Record record;
    try {
      record = read_record(file, entry.offset, entry.size, source_.limits(), scratch_);
    } catch (const Error&) {
      file.check_unchanged();
      throw;
    }
    file.check_unchanged();
    const uint64_t next = entry.offset + entry.size;
    if (entry.overrun || (record.end > next && next < file.size())) {
      throw Error(ErrorKind::Format, "the file is damaged: this record runs into the next one");
    }
    if (record.end < next && images_) {
      notices.push_back({"gap", cat("bytes ", with_commas(record.end), " to ", with_commas(next),
                                    " of ", file.path(), " are in no record that its index lists;",
                                    " run `safeio check` on it")});
    }
    const ImageRecord whole(record.payload);
    if (source_.checksums_ && claims_checksum(whole.id2) && whole.id2 != checksum_of(whole) &&
        !among_unchecked(position, file)) {
      throw Error(ErrorKind::Format, "the record is damaged: it does not match its checksum",
                  "restore the file, or copy the good records with `safeio repair`; if a program "
                  "changed them and kept their id2, pass checksums=False to RecordSource");
    }
    return whole;
  }

 private:
  /// Whether the records on both sides use id2 for something else. Then this one's is another
  /// writer's, such as a hash, and starts like a checksum by chance.
  bool among_unchecked(int64_t position, const File& file) {
    bool any = false;
    for (const int64_t near : {position - 1, position + 1}) {
      if (near < 0 || near >= source_.size() || source_.entries_[near].file != file_number_)
        continue;
      const std::optional<uint64_t> id2 = id2_at(file, source_.entries_[near].offset);
      if (id2.value_or(0) == 0 || claims_checksum(*id2)) return false;
      any = true;
    }
    return any;
  }

  /// The header, the labels and the image's start, if the record is in one piece and they are
  /// short.
  std::optional<ImageRecord> fetch_header(const File& file, const Entry& entry) {
    const size_t count = std::min<size_t>(entry.size, head_.size());
    if (count < kFrameBytes + ImageRecord::kHeaderBytes) return std::nullopt;
    if (entry.offset + entry.size > file.size()) return std::nullopt;
    file.read(entry.offset, head_.data(), count);
    file.check_unchanged();
    const uint64_t length = load<uint32_t>(&head_[4]), labels = load<uint32_t>(&head_[8]);
    const uint64_t image = ImageRecord::kHeaderBytes + 4 * labels;
    const uint64_t needed = std::max(image, std::min(image + kSignatureBytes, length));
    if (load<uint32_t>(head_.data()) != kMagic ||
        kFrameBytes + (length + 3) / 4 * 4 != entry.size ||
        needed > std::min<uint64_t>(length, count - kFrameBytes)) {
      return std::nullopt;
    }
    return ImageRecord({&head_[kFrameBytes], needed});
  }

  const File& file_of(const Entry& entry) {
    if (!file_ || file_number_ != entry.file) {
      file_ = source_.files_.open(entry.file);
      file_number_ = entry.file;
    }
    return *file_;
  }

  const RecordSource& source_;
  bool images_;
  std::shared_ptr<const File> file_;
  size_t file_number_ = 0;
  Scratch scratch_, label_scratch_;
  std::vector<double> labels_;
  std::array<uint8_t, 256> head_{};
};

RecordSource::RecordSource(const std::vector<RecordFile>& files, const LabelOptions& labels,
                           const Limits& limits, bool checksums)
    : Source(limits), checksums_(checksums) {
  for (const RecordFile& file : files) add_file(file, files.size());
  if (labels.width.value_or(1) != 1) class_is_first_label_.assign(files.size(), false);
  fields_ = {{"data", kUInt8, {Field::kVarying}, true}, find_label_field(labels)};
}

Field RecordSource::find_label_field(const LabelOptions& labels) const {
  RecordReader reader(*this, false);
  std::vector<Notice> unused;
  std::vector<size_t> sure, doubtful;
  std::vector<size_t> places = sample_places(entries_.size());
  if (constexpr size_t kRequests = 32; places.size() > kRequests && is_url(files_.path(0))) {
    for (size_t i = 0; i < kRequests; ++i) places[i] = i * (entries_.size() - 1) / (kRequests - 1);
    places.resize(kRequests);
  }
  const ReadAhead ahead([&] {
    for (const size_t place : places) reader.will_need(static_cast<int64_t>(place));
  });
  for (const size_t place : places) {
    try {
      const auto position = static_cast<int64_t>(place);
      const ImageRecord record = reader.fetch(position, unused);
      (image_follows_labels(record) ? sure : doubtful)
          .push_back(reader.label_count(position, record));
    } catch (const Error& error) {
      if (!error.skippable()) throw;  // Local damage raises when it is read.
    }
  }
  if (doubtful.size() > sure.size()) sure.insert(sure.end(), doubtful.begin(), doubtful.end());
  if (sure.empty()) sure = {1};
  return label_field(labels, std::ranges::min(sure), std::ranges::max(sure));
}

void RecordSource::add_file(const RecordFile& file, size_t files) {
  const auto number = static_cast<uint32_t>(files_.add(file.path));
  const std::shared_ptr<const File> records = files_.open(number);
  const size_t first = entries_.size();
  const auto add = [&](uint64_t offset, uint64_t size, bool overrun) {
    const auto held = static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX));
    entries_.push_back({offset, held, number, overrun});
  };
  if (file.index) {
    std::deque<uint64_t> offsets = read_index(*file.index, *records, limits(), files);
    if (const auto lost = offsets.end() - std::ranges::lower_bound(offsets, records->size())) {
      notices_.push_back(
          {"cut short",
           cat(file.path, " is cut short: it ends at byte ", with_commas(records->size()),
               ", before ", with_commas(lost), " of the ", with_commas(offsets.size()),
               " records that its index lists; copy or unpack it again")});
    }
    while (!offsets.empty()) {
      const uint64_t offset = offsets.front();
      offsets.pop_front();
      const uint64_t next = offsets.empty() ? std::max(offset, records->size()) : offsets.front();
      add(offset, next - offset, false);
    }
  } else {
    scan(*records, [&](const Span& span) { add(span.offset, span.size, !span.intact); });
  }
  class_is_first_label_.push_back(set_aside_metadata(first, *records));
}

// InsightFace's metadata records have two labels and no image. The one with id 0 marks the layout:
// its labels are the range of keys that follows the images' keys.
bool RecordSource::set_aside_metadata(size_t first_entry, const File& file) {
  constexpr size_t kPayloadBytes = ImageRecord::kHeaderBytes + 2 * sizeof(float);
  FileWindow window(file);
  const auto as_metadata = [&](const Entry& entry) -> std::optional<ImageRecord> {
    if (entry.size != kFrameBytes + kPayloadBytes) return std::nullopt;
    const Bytes bytes = window.at(entry.offset, entry.size);
    if (bytes.size() < entry.size || load<uint32_t>(bytes.data()) != kMagic ||
        load<uint32_t>(&bytes[4]) != kPayloadBytes || load<uint32_t>(&bytes[8]) != 2) {
      return std::nullopt;
    }
    return ImageRecord(bytes.subspan(kFrameBytes, kPayloadBytes));
  };
  const auto begin = entries_.begin() + static_cast<ptrdiff_t>(first_entry);
  const bool insightface = std::any_of(begin, entries_.end(), [&](const Entry& entry) {
    const std::optional<ImageRecord> record = as_metadata(entry);
    if (!record || record->id != 0) return false;
    const float from = record->label(0), to = record->label(1);
    const auto count = static_cast<float>(entries_.end() - begin);
    return from == std::trunc(from) && to == std::trunc(to) && to >= from && 2 * to >= count;
  });
  if (!insightface) return false;
  const auto is_metadata = [&](const Entry& entry) {
    if (!as_metadata(entry)) return false;
    metadata_.push_back(entry);
    return true;
  };
  entries_.erase(std::remove_if(begin, entries_.end(), is_metadata), entries_.end());
  return true;
}

std::unique_ptr<Reader> RecordSource::reader() const {
  return std::make_unique<RecordReader>(*this, true);
}

std::unique_ptr<Reader> RecordSource::label_reader() const {
  return std::make_unique<RecordReader>(*this, false);
}

Location RecordSource::locate(int64_t position) const {
  const Entry& entry = entries_[position];
  Location where{.path = files_.path(entry.file), .record = position, .offset = entry.offset};
  std::array<uint8_t, kFrameBytes + ImageRecord::kHeaderBytes> head{};
  try {
    files_.open(entry.file)->read(entry.offset, head.data(), head.size());
  } catch (const Error&) {
    return where;
  }
  const uint32_t length = load<uint32_t>(&head[4]) & 0x1FFFFFFF;
  if (load<uint32_t>(head.data()) == kMagic && length >= ImageRecord::kHeaderBytes) {
    where.key = load<int64_t>(&head[kFrameBytes + 8]);
  }
  return where;
}

std::vector<Location> RecordSource::metadata() const {
  std::vector<Location> places;
  places.reserve(metadata_.size());
  for (const Entry& entry : metadata_) {
    places.push_back({.path = files_.path(entry.file), .offset = entry.offset});
  }
  return places;
}

}  // namespace safeio::recordio
