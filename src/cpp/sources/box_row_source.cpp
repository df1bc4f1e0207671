#include "sources/box_row_source.h"

#include <algorithm>
#include <utility>

#include "base/packed_boxes.h"

namespace safeio {
namespace {

size_t pairs(const BoxRows& rows) { return (kBeforeLabel + rows.room + 1) / 2; }

class BoxRowReader final : public Reader {
 public:
  BoxRowReader(const Source& images, BoxRows rows) : inner_(images.reader()), rows_(rows) {}

  void read(int64_t position, Sample& sample) override {
    const Value wanted = std::exchange(sample.values[1], {});
    inner_->read(position, sample);
    const Bytes stored = std::exchange(sample.values[1], wanted).bytes;
    const std::span label(reinterpret_cast<const float*>(stored.data()),
                          stored.size() / sizeof(float));
    label_widths(label);
    if (label.size() > rows_.room || (rows_.label_width > 0 && label.size() != rows_.label_width)) {
      throw Error(ErrorKind::Schema,
                  cat("the label has ", label.size(), " numbers, but label_width is ",
                      rows_.label_width > 0 ? rows_.label_width : rows_.room),
                  "label_width=-1 takes labels of any length");
    }
    auto* row = reinterpret_cast<float*>(wanted.into);
    std::fill_n(row, 2 * pairs(rows_), rows_.pad_value);
    row[kBeforeLabel - 1] = static_cast<float>(label.size());
    std::ranges::copy(label, row + kBeforeLabel);
  }

  void will_need(int64_t position) override { inner_->will_need(position); }

 private:
  std::unique_ptr<Reader> inner_;
  BoxRows rows_;
};

class BoxRowSource final : public Source {
 public:
  BoxRowSource(std::shared_ptr<const Source> images, BoxRows rows)
      : Source(images->limits()), images_(std::move(images)), rows_(rows) {
    fields_ = {images_->fields()[0], {"label", kFloat32, {static_cast<int64_t>(pairs(rows)), 2}}};
  }

  [[nodiscard]] int64_t size() const override { return images_->size(); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<BoxRowReader>(*images_, rows_);
  }
  [[nodiscard]] Location locate(int64_t position) const override {
    return images_->locate(position);
  }

 private:
  std::shared_ptr<const Source> images_;
  BoxRows rows_;
};

}  // namespace

std::shared_ptr<Source> box_row_source(std::shared_ptr<const Source> images, BoxRows rows) {
  const std::vector<Field>& fields = images->fields();
  if (fields.size() != 2 || !fields[1].varies() || fields[1].dtype != kFloat32) {
    throw Error(ErrorKind::Internal, "a source has no packed labels");
  }
  return std::make_shared<BoxRowSource>(std::move(images), rows);
}

}  // namespace safeio
