#pragma once

#include "image/decoder.h"
#include "sources/annotated/annotated_source.h"
#include "sources/annotated/canvas.h"
#include "storage/whole_file.h"

namespace safeio::annotated {

class AnnotatedSource::ObjectReader final : public Reader {
 public:
  explicit ObjectReader(const AnnotatedSource& source);

  void read(int64_t position, Sample& sample) override;
  void will_need(int64_t position) override;

  /// Reads an image's file and its header, and holds its size against the stated one.
  Bytes open_image(int64_t position);
  [[nodiscard]] Size upright() const { return upright_; }

  /// Comes after `open_image`. With `decode`, damage inside the mask is found too.
  Bytes stored_mask(int64_t position, bool decode = false);

 private:
  using Object = Annotations::Object;

  Bytes read_named(WholeFiles& files, int64_t position, const std::string& path, const char* what);
  void gather(const Annotations::Image& image, Size size);
  Bytes painted_mask(Size size);

  const AnnotatedSource& source_;
  const Annotations& data_;
  const Selection& selection_;
  const Review& review_;
  WholeFiles images_, masks_;
  Decoder decoder_;
  Canvas canvas_;
  Size stored_, upright_;
  std::vector<const Object*> kept_;
  std::vector<size_t> order_;
  std::vector<std::array<float, 4>> boxes_;
  std::vector<int64_t> labels_, instances_, flags_;
  std::vector<float> keypoints_;
};

}  // namespace safeio::annotated
