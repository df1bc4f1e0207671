#pragma once

#include "sources/annotated/annotations.h"
#include "sources/annotated/review.h"
#include "sources/source.h"

namespace safeio::annotated {

/// Image files with their objects. The fields are `data`, `boxes` and `labels`, and then those that
/// are selected of `mask`, `instances`, `keypoints` and the flags. No image is looked at on
/// opening.
class AnnotatedSource final : public Source {
 public:
  /// Relative names start from `root`. With `base_names`, the folders in every name are ignored.
  /// For `access`, see `path_from`.
  AnnotatedSource(std::shared_ptr<const Annotations> data, std::string root, bool base_names,
                  Selection selection, const Limits& limits, std::string access = {});

  [[nodiscard]] int64_t size() const override { return data_->size(); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;

  /// The image's file.
  [[nodiscard]] Location locate(int64_t position) const override;

  /// All that is wrong with the annotations, but for the one error that reading a sample gives.
  [[nodiscard]] std::vector<Error> audit() const;

 private:
  class ObjectReader;

  [[nodiscard]] std::string path_of(int64_t position) const;
  void add_fields();
  void add_notices();

  std::shared_ptr<const Annotations> data_;
  std::string root_, access_;
  bool base_names_;
  Selection selection_;
  Review review_{*data_, selection_};
  bool wide_masks_ = false;
};

}  // namespace safeio::annotated
