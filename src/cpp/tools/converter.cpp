#include "tools/converter.h"

#include <opencv2/imgcodecs.hpp>

#include "image/arrays.h"
#include "image/as_mat.h"
#include "image/codecs/samples.h"

namespace safeio {

std::vector<uint8_t> Converter::convert(Bytes file, std::vector<Notice>& notices) {
  const int stored_channels = decoder_.open(file, conversion_.exif).channels;
  const int channels = conversion_.channels == 0 ? stored_channels : conversion_.channels;
  plan_.chains.resize(1);
  Chain& chain = plan_.chains[0];
  chain.reset(Role::Image, decoder_.size(), channels, kUInt8, limits_);
  plan_geometry();
  // All of it, so that damage outside a crop is found too.
  const View whole = decoder_.decode(Rect::whole(decoder_.size()), channels);
  decoder_.add_notices(notices);
  return encode(chain.transform(whole.part(chain.resolve(Rect::whole(chain.size()))), workspace_));
}

void Converter::plan_geometry() {
  const auto [width, height] = plan_.size();
  const int shorter = std::min(width, height);
  if (conversion_.center_crop) {
    plan_.crop({(width - shorter) / 2, (height - shorter) / 2, shorter, shorter});
  }
  if (const double side = conversion_.shorter_side; side > 0) {
    const Size from = plan_.size();
    const Size to = plan_.checked_size(from.width * side / shorter, from.height * side / shorter);
    plan_.chains[0].require_affordable(to);
    resize(plan_, to, conversion_.antialias && side < shorter ? Filter::Area : Filter::Linear);
  }
  const Size size = plan_.size();
  const int longest = conversion_.png ? 1'000'000 : 65'500;
  if (std::max(size.width, size.height) > longest) {
    throw Error(ErrorKind::Limit,
                cat("the image would be ", size.width, "x", size.height, ", but a ",
                    conversion_.png ? "PNG" : "JPEG", "'s side is at most ", with_commas(longest)));
  }
}

std::vector<uint8_t> Converter::encode(const View& image) {
  View swapped = image;
  if (image.channels > 1) {
    swapped = workspace_.image(image.size(), image.channels);
    copy_as_bgr(image, swapped.data);
  }
  const int option = conversion_.png ? cv::IMWRITE_PNG_COMPRESSION : cv::IMWRITE_JPEG_QUALITY;
  return encode_array(
      {swapped.data, swapped.size(), swapped.channels, kUInt8, static_cast<size_t>(swapped.stride)},
      conversion_.png ? ".png" : ".jpg", {option, conversion_.quality});
}

}  // namespace safeio
