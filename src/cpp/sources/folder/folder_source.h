#pragma once

#include "sources/folder/image_list.h"
#include "sources/labels.h"
#include "sources/source.h"

namespace safeio::folder {

/// One image a file. The fields are `data` (encoded) and, if the list has labels, `label`. A file
/// is open only while it is read, and none is looked at on opening.
class FolderSource final : public Source {
 public:
  /// The list's relative names start from `root`. For `access`, see `path_from`.
  FolderSource(std::shared_ptr<const ImageList> list, std::string root, const LabelOptions& labels,
               const Limits& limits, std::string access = {});

  [[nodiscard]] int64_t size() const override { return list_->size(); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;

  /// The image's file or, for a damaged line, the list and the line.
  [[nodiscard]] Location locate(int64_t position) const override;

  /// A reader that leaves `data` empty, and so opens no file.
  [[nodiscard]] std::unique_ptr<Reader> label_reader() const;

 private:
  class FileReader;

  [[nodiscard]] std::string path_of(std::string_view name) const;
  void require_fitting_labels() const;

  std::shared_ptr<const ImageList> list_;
  std::string root_, access_;
};

}  // namespace safeio::folder
