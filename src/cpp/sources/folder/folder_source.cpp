#include "sources/folder/folder_source.h"

#include <algorithm>

#include "sources/sample_reader.h"
#include "storage/remote.h"
#include "storage/whole_file.h"

namespace safeio::folder {

class FolderSource::FileReader final : public Reader {
 public:
  FileReader(const FolderSource& source, bool images)
      : source_(source), list_(*source.list_), images_(images), files_(&source, source.limits()) {}

  void read(int64_t position, Sample& sample) override {
    const ImageList::Row row = list_[position];
    if (row.name.empty()) throw Error(list_.damage().at(position));
    sample.id = row.id;
    try {
      if (list_.labelled) {
        store_labels(row.labels, source_.fields()[1], sample.values[1], label_scratch_);
      }
    } catch (Error& error) {
      error.at({.path = list_.path, .lineno = row.lineno});
      throw;
    }
    sample.values[0].bytes = images_ ? files_.read(position, source_.path_of(row.name)) : Bytes{};
  }

  void will_need(int64_t position) override {
    const ImageList::Row row = list_[position];
    if (!row.name.empty()) files_.will_need(position, source_.path_of(row.name));
  }

 private:
  const FolderSource& source_;
  const ImageList& list_;
  bool images_;
  WholeFiles files_;
  Scratch label_scratch_;
};

FolderSource::FolderSource(std::shared_ptr<const ImageList> list, std::string root,
                           const LabelOptions& labels, const Limits& limits, std::string access)
    : Source(limits), list_(std::move(list)), root_(std::move(root)), access_(std::move(access)) {
  if (!root_.ends_with('/')) root_ += '/';
  notices_ = list_->notices;
  fields_ = {{"data", kUInt8, {Field::kVarying}, true}};
  if (!list_->labelled) return;
  size_t fewest = SIZE_MAX, most = 1;
  for (int64_t position = 0; position < size(); ++position) {
    const size_t count = (*list_)[position].labels.size();
    if (count > 0) fewest = std::min(fewest, count);
    most = std::max(most, count);
  }
  const size_t least = std::min(fewest, most);
  if (labels.width && *labels.width > static_cast<int64_t>(most)) {
    throw Error(ErrorKind::Schema,
                cat("no image has more than ", most, most == 1 ? " label" : " labels",
                    ", but label_width is ", *labels.width),
                "set label_width to match, or leave it out")
        .at(list_->path.empty() ? Location{.path = root_}
                                : Location{.path = list_->path, .lineno = (*list_)[0].lineno});
  }
  fields_.push_back(label_field(labels, least, most));
  require_fitting_labels();
}

// Labels that mostly don't fit the field are a wrong option, not local damage.
void FolderSource::require_fitting_labels() const {
  constexpr int64_t kSamples = 64;
  SampleReader reader(*this, label_reader());
  std::vector<Error> misfits;
  const int64_t count = std::min(size(), kSamples);
  for (int64_t i = 0; i < count; ++i) {
    try {
      reader.read(i * size() / count);
    } catch (const Error& error) {
      if (error.kind == ErrorKind::Schema) misfits.push_back(error);
    }
  }
  if (2 * std::ssize(misfits) > count) throw Error(misfits.front());
}

std::string FolderSource::path_of(std::string_view name) const {
  return path_from(root_, name, access_);
}

std::unique_ptr<Reader> FolderSource::reader() const {
  return std::make_unique<FileReader>(*this, true);
}

std::unique_ptr<Reader> FolderSource::label_reader() const {
  return std::make_unique<FileReader>(*this, false);
}

Location FolderSource::locate(int64_t position) const {
  const ImageList::Row row = (*list_)[position];
  if (row.name.empty()) return {.path = list_->path, .record = position, .lineno = row.lineno};
  Location where{.path = path_of(row.name), .record = position};
  if (!list_->path.empty()) where.key = row.key.empty() ? Key(row.id) : Key(std::string(row.key));
  return where;
}

}  // namespace safeio::folder
