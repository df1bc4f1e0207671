#include "sources/lmdb/datum_source.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "errors/check_cv.h"

namespace safeio::lmdb {
namespace {

Field field_of(const Datum& datum) {
  if (datum.holding == Holding::Encoded ||
      (datum.holding == Holding::Pixels && (datum.shape[0] == 1 || datum.shape[0] == 3))) {
    return {"data", kUInt8, {Field::kVarying}, true};
  }
  return {"data", datum.holding == Holding::Floats ? kFloat32 : kUInt8,
          std::vector(datum.shape.begin(), datum.shape.end())};
}

bool same_form(const Field& a, const Field& b) { return a.dtype == b.dtype && a.shape == b.shape; }

std::string form_text(const Field& field) {
  if (field.encoded_image) return "an image";
  return cat(field.dtype == kFloat32 ? "floats" : "bytes", " of the shape (", field.shape[0], ", ",
             field.shape[1], ", ", field.shape[2], ")");
}

/// Raw pixels as a PNM file, which is how images of any size enter the engine.
Bytes as_image_file(const Datum& datum, bool bgr, Scratch& scratch) {
  const auto [channels, height, width] = datum.shape;
  const std::string head = (channels == 1 ? "P5 " : "P6 ") + std::to_string(width) + " " +
                           std::to_string(height) + " 255\n";
  uint8_t* file = scratch.reserve(head.size() + datum.data.size());
  uint8_t* pixels = std::ranges::copy(head, file).out;
  if (channels == 1) {
    std::ranges::copy(datum.data, pixels);
  } else {
    const auto area = static_cast<int>(datum.data.size() / 3);
    const auto plane = [&](ptrdiff_t number) {
      return cv::Mat(1, area, CV_8UC1, const_cast<uint8_t*>(datum.data.data()) + number * area);
    };
    const std::array planes{plane(bgr ? 2 : 0), plane(1), plane(bgr ? 0 : 2)};
    CHECK_CV_NO_ASSERT(cv::merge(planes.data(), 3, cv::Mat(1, area, CV_8UC3, pixels)));
  }
  return {file, head.size() + datum.data.size()};
}

}  // namespace

class DatumSource::DatumReader final : public Reader {
 public:
  DatumReader(const DatumSource& source, bool with_data)
      : source_(source), index_(source.index_), with_data_(with_data) {}

  void read(int64_t position, Sample& sample) override {
    int64_t label = 0;
    if (with_data_) {
      const Datum datum(value(position));
      store_data(datum, sample);
      label = datum.label;
    } else {
      label = read_label(position);
    }
    std::memcpy(sample.values[1].into, &label, sizeof label);
  }

  void will_need(int64_t position) override {
    const Entry& entry = index_.entries[position];
    if (entry.kind <= Kind::Overflow && entry.size <= source_.limits().record_bytes)
      file().will_need(entry.offset, index_.head_bytes(entry) + entry.size);
  }

  /// A record's value, or its first `most` bytes.
  Bytes value(int64_t position, size_t most = SIZE_MAX) {
    const Entry& entry = index_.entries[position];
    index_.require_value(entry);
    if (const uint64_t limit = source_.limits().record_bytes; entry.size > limit) {
      throw_past_limit(cat("the record has ", with_commas(entry.size), " bytes"), "record_bytes",
                       limit);
    }
    const size_t head = index_.head_bytes(entry);
    const Bytes stored = fetch(entry.offset, head + std::min<size_t>(entry.size, most));
    index_.check_head(entry, stored.data());
    return stored.subspan(head);
  }

 private:
  /// Protocol buffers are written in the order of their fields, so the label follows the data.
  int64_t read_label(int64_t position) {
    constexpr size_t kSizesBytes = 64;
    const Entry& entry = index_.entries[position];
    const std::optional<uint64_t> end = end_of_data(value(position, kSizesBytes));
    if (!end || *end > entry.size) return Datum(value(position)).label;
    return label_among(fetch(entry.offset + index_.head_bytes(entry) + *end, entry.size - *end));
  }

  void store_data(const Datum& datum, Sample& sample) {
    const Field& usual = source_.fields()[0];
    if (const Field own = field_of(datum); !same_form(own, usual)) {
      throw Error(ErrorKind::Schema,
                  cat("the Datum holds ", form_text(own), ", but most hold ", form_text(usual)),
                  "write a database for each kind");
    }
    if (datum.floats > 0 && datum.holding != Holding::Floats) {
      sample.notices.push_back(
          {"floats", "a Datum has both data and float_data, and as in Caffe only data is read"});
    }
    Value& data = sample.values[0];
    if (datum.holding == Holding::Encoded) {
      data.bytes = datum.data;
    } else if (usual.encoded_image) {
      data.bytes = as_image_file(datum, source_.bgr_, image_);
    } else if (datum.holding == Holding::Floats) {
      datum.copy_floats(data.into);
    } else {
      std::ranges::copy(datum.data, data.into);
    }
  }

  Bytes fetch(uint64_t offset, size_t count) {
    uint8_t* into = stored_.reserve(count);
    file().read(offset, into, count);
    file().check_unchanged();
    return {into, count};
  }

  const File& file() {
    if (!file_) file_ = source_.files_.open(0);
    return *file_;
  }

  const DatumSource& source_;
  const Index& index_;
  bool with_data_;
  std::shared_ptr<const File> file_;
  Scratch stored_, image_;
};

DatumSource::DatumSource(const std::string& path, bool bgr, const Limits& limits)
    : Source(limits), index_(open(path)), bgr_(bgr) {
  fields_ = {find_data_field(), {"label", kInt64, {}}};
}

Index DatumSource::open(const std::string& path) {
  try {
    return {*files_.open(files_.add(path)), notices_};
  } catch (Error& error) {
    error.at({.path = path});
    throw;
  }
}

Field DatumSource::find_data_field() {
  constexpr int64_t kProbes = 15, kMostTried = 1024;
  DatumReader reader(*this, true);
  std::vector<std::pair<Field, Holding>> seen;
  std::optional<Error> first_error;
  // From all over the file, and from their neighbours in place of bad ones.
  const int64_t step = std::max<int64_t>(size() / kProbes, 1), count = size() / step;
  for (int64_t i = 0; i < std::min(count * step, kMostTried) && std::ssize(seen) < kProbes; ++i) {
    const int64_t position = i % count * step + i / count;
    try {
      const Datum datum(reader.value(position));
      seen.emplace_back(field_of(datum), datum.holding);
    } catch (Error& error) {
      if (!error.skippable()) throw;
      if (!first_error) first_error = error.at(locate(position));
    }
  }
  if (seen.empty()) {
    Error error = first_error.value_or(Error(ErrorKind::Internal, "an index has no entries"));
    if (error.hint.empty()) {
      error.hint =
          "no record that was tried is a Datum; for values of another kind, give "
          "safeio.DatasetSource an object that reads them with the lmdb package";
    }
    throw std::move(error);
  }
  const auto usual = std::ranges::max_element(seen, {}, [&](const auto& one) {
    return std::ranges::count_if(seen,
                                 [&](const auto& b) { return same_form(one.first, b.first); });
  });
  usual_holding_ = usual->second;
  return usual->first;
}

std::unique_ptr<Reader> DatumSource::reader() const {
  return std::make_unique<DatumReader>(*this, true);
}

std::unique_ptr<Reader> DatumSource::label_reader() const {
  return std::make_unique<DatumReader>(*this, false);
}

Location DatumSource::locate(int64_t position) const {
  Location where{.path = files_.path(0), .record = position};
  if (const uint64_t offset = index_.entries[position].offset; offset > 0) where.offset = offset;
  if (const std::string_view key = index_.key(position); !key.empty()) where.key = std::string(key);
  return where;
}

}  // namespace safeio::lmdb
