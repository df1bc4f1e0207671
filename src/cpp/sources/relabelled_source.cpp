#include "sources/relabelled_source.h"

#include <algorithm>

#include "sources/labels.h"

namespace safeio {
namespace {

class RelabelledReader final : public Reader {
 public:
  RelabelledReader(const Source& images, const LabelTable& table)
      : inner_(images.reader()), table_(table), records_(images.size()) {}

  void read(int64_t position, Sample& sample) override {
    const Value label = sample.values[1];
    inner_->read(position, sample);
    sample.values[1] = label;
    const auto found = std::ranges::lower_bound(table_.ids, sample.id);
    if (found == table_.ids.end() || *found != sample.id) {
      throw Error(
          ErrorKind::Schema,
          cat("the list ", table_.path, " has no line for the id ", sample.id, " (it has ",
              with_commas(table_.ids.size()), " ids, for ", with_commas(records_), " records)"),
          "give path_imglist the list that the records were packed from");
    }
    const auto row = static_cast<size_t>(found - table_.ids.begin());
    if (!table_.starts.empty()) {
      sample.values[1].bytes = {
          reinterpret_cast<const uint8_t*>(table_.labels.data() + table_.starts[row]),
          (table_.starts[row + 1] - table_.starts[row]) * sizeof(float)};
      return;
    }
    std::memcpy(label.into, &table_.labels[row * table_.width], table_.width * sizeof(float));
  }

  void will_need(int64_t position) override { inner_->will_need(position); }

 private:
  std::unique_ptr<Reader> inner_;
  const LabelTable& table_;
  int64_t records_;
};

class RelabelledSource final : public Source {
 public:
  RelabelledSource(std::shared_ptr<const Source> images, LabelTable table)
      : Source(images->limits()), images_(std::move(images)), table_(std::move(table)) {
    fields_ = {images_->fields()[0], label_field({.dtype = kFloat32}, table_.width, table_.width)};
    if (!table_.starts.empty()) fields_[1].shape = {Field::kVarying};
  }

  [[nodiscard]] int64_t size() const override { return images_->size(); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<RelabelledReader>(*images_, table_);
  }
  [[nodiscard]] Location locate(int64_t position) const override {
    return images_->locate(position);
  }

 private:
  std::shared_ptr<const Source> images_;
  LabelTable table_;
};

}  // namespace

std::shared_ptr<Source> relabelled_source(std::shared_ptr<const Source> images, LabelTable table) {
  const size_t numbers = table.starts.empty()
                             ? table.ids.size() * table.width
                             : static_cast<size_t>(table.starts.at(table.ids.size()));
  if (table.labels.size() != numbers || images->fields().size() != 2 ||
      !images->fields()[1].varies()) {
    throw Error(ErrorKind::Internal, "a label table does not fit its source");
  }
  return std::make_shared<RelabelledSource>(std::move(images), std::move(table));
}

}  // namespace safeio
