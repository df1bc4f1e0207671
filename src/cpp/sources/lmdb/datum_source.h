#pragma once

#include "sources/lmdb/index.h"
#include "sources/lmdb/messages.h"
#include "sources/source.h"
#include "storage/file_set.h"

namespace safeio::lmdb {

/// Caffe's Datums in an LMDB file, as `data` and `label`. Images, encoded or raw, may differ in
/// size. Floats, and bytes of other than 1 or 3 channels, are arrays of the shape that most have.
class DatumSource final : public Source {
 public:
  /// `bgr` says whether raw images of three channels are stored with blue first.
  DatumSource(const std::string& path, bool bgr, const Limits& limits);

  [[nodiscard]] int64_t size() const override { return std::ssize(index_.entries); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;
  [[nodiscard]] Location locate(int64_t position) const override;

  /// A reader that skips the images, and gives no bytes for them.
  [[nodiscard]] std::unique_ptr<Reader> label_reader() const;

  [[nodiscard]] const Index& index() const { return index_; }
  [[nodiscard]] Holding usual_holding() const { return usual_holding_; }

 private:
  class DatumReader;

  Index open(const std::string& path);
  Field find_data_field();

  FileSet files_;
  Index index_;
  bool bgr_;
  Holding usual_holding_ = Holding::Pixels;
};

}  // namespace safeio::lmdb
