#include "engine/image_stage.h"

#include <libdeflate.h>

namespace safeio {
namespace {

bool is_channel_count(int64_t side) { return side == 1 || side == 3 || side == 4; }

/// Leads a cached image, and tells whether the file still holds what was decoded.
struct CacheHead {
  uint32_t checksum;
  Size size;
  bool operator==(const CacheHead&) const = default;
};

}  // namespace

ImageShared::ImageShared(ImageRecipe recipe_to_use, const Source& source)
    : recipe(std::move(recipe_to_use)),
      seek_index(source.size(), source.fields()[0].encoded_image ? recipe.seek_bytes : 0),
      cache(source.size(), source.fields()[0].encoded_image ? recipe.cache_bytes : 0) {}

ImageStage::ImageStage(ImageShared& shared, const Source& source)
    : shared_(shared), source_(source), decoder_(source.limits()) {
  const Field& field = source.fields()[0];
  if (field.encoded_image) return;
  std::vector<int64_t> shape = field.shape;
  if (shape.size() == 2) shape.push_back(1);
  array_planar_ = shape.size() == 3 && !is_channel_count(shape[2]);
  if (array_planar_) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
  if (field.dtype != kUInt8 || field.varies() || shape.size() != 3 || !is_channel_count(shape[2])) {
    throw Error(ErrorKind::Schema,
                cat("transforms apply to the first field, but ", quote(field.name),
                    " holds no images: that takes encoded images, or uint8 of the shape (H, W), ",
                    "(H, W, C) or (C, H, W), with 1, 3 or 4 channels"),
                "put the image field first, or leave out transforms and dtype")
        .at({.dataset = field.name});
  }
  array_size_ = claimed_size("array", shape[1], shape[0], source.limits());
  array_channels_ = static_cast<int>(shape[2]);
}

Size ImageStage::plan(Bytes stored, Rng rng) {
  stored_ = stored;
  if (array_channels_ == 0) decoder_.open(stored, shared_.recipe.exif);
  plan_for(array_channels_ == 0 ? decoder_.size() : array_size_, rng);
  return plan_.size();
}

void ImageStage::plan_for(Size size, Rng rng) {
  const ImageRecipe& recipe = shared_.recipe;
  plan_.reset(size, recipe.channels, recipe.format.values, source_.limits());
  for (const auto& step : recipe.steps) step->plan(plan_, rng);
}

std::optional<Size> ImageStage::fixed_size() {
  std::optional<Size> common;
  uint64_t trial = 0;
  for (const Size size : {Size{4001, 3001}, Size{3003, 9007}, Size{11003, 5009}}) {
    try {
      plan_for(array_channels_ == 0 ? size : array_size_, Rng(0, 0, trial++));
    } catch (const Error& error) {
      if (!error.skippable()) throw;
      return std::nullopt;
    }
    if (common && *common != plan_.size()) return std::nullopt;
    common = plan_.size();
  }
  return common;
}

void ImageStage::render(int64_t position, uint8_t* into, std::vector<Notice>& notices,
                        Stopwatch& watch) {
  View pixels = array_channels_ == 0 ? decoded_pixels(position) : array_pixels(plan_.resolve());
  if (array_channels_ == 0) decoder_.add_notices(notices);
  watch.lap(Phase::Decode);
  pixels = plan_.transform(pixels, workspace_);
  watch.lap(Phase::Transform);
  plan_.write(pixels, shared_.recipe.format, into, workspace_);
  watch.lap(Phase::Write);
}

View ImageStage::decoded_pixels(int64_t position) {
  const ImageRecipe& recipe = shared_.recipe;
  const int channels = recipe.channels;
  if (recipe.cache_bytes != 0) {
    const CacheHead head{libdeflate_crc32(0, stored_.data(), stored_.size()), decoder_.size()};
    const Bytes cached = shared_.cache.find(position);
    if (!cached.empty() && load<CacheHead>(cached.data()) == head) {
      // No operation writes to its input.
      const View whole{const_cast<uint8_t*>(cached.data()) + sizeof head, head.size.width,
                       head.size.height, channels, ptrdiff_t{head.size.width} * channels};
      return whole.part(plan_.resolve());
    }
    const size_t bytes = head.size.area() * channels + Scratch::kSlack;
    if (cached.empty() && shared_.cache.has_room(sizeof head + bytes)) {
      const View whole = workspace_.image(head.size, channels);
      convert_channels(decoder_.decode(Rect::whole(head.size), channels), whole);
      shared_.cache.insert(position, {reinterpret_cast<const uint8_t*>(&head), sizeof head},
                           {whole.data, bytes});
      return whole.part(plan_.resolve());
    }
  }
  const int reduction = recipe.reduced_decode && decoder_.can_reduce() ? plan_.reduce() : 1;
  return decoder_.decode(plan_.resolve(), channels, reduction, {&shared_.seek_index, position});
}

View ImageStage::array_pixels(Rect rect) {
  auto* data = const_cast<uint8_t*>(stored_.data());
  const auto [width, height] = array_size_;
  View pixels =
      View{data, width, height, array_channels_, ptrdiff_t{width} * array_channels_}.part(rect);
  if (array_planar_) {
    pixels = workspace_.image(rect.size(), array_channels_);
    for (int c = 0; c < array_channels_; ++c) {
      const View plane = View{data + c * array_size_.area(), width, height, 1, width}.part(rect);
      for (int y = 0; y < rect.height; ++y) {
        const uint8_t* from = plane.row(y);
        uint8_t* to = pixels.row(y) + c;
        for (ptrdiff_t x = 0; x < rect.width; ++x) to[x * pixels.channels] = from[x];
      }
    }
  }
  if (pixels.channels == shared_.recipe.channels) return pixels;
  const View converted = workspace_.image(rect.size(), shared_.recipe.channels);
  convert_channels(pixels, converted);
  return converted;
}

}  // namespace safeio
