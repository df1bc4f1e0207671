#include "engine/stored_image.h"

#include <libdeflate.h>

#include <algorithm>

namespace safeio {
namespace {

/// Leads a cached image, and tells whether the file still holds what was decoded.
struct CacheHead {
  uint32_t checksum;
  Size size;
  bool operator==(const CacheHead&) const = default;
};

}  // namespace

void StoredImage::open(Bytes stored) {
  stored_ = stored;
  turn_ = Orientation();
  if (input_.encoded) header_ = &decoder_.open(stored, recipe_.exif);
  size_ = input_.encoded ? decoder_.size() : input_.size;
}

void StoredImage::align_with(const StoredImage& image) {
  if (size_ == image.size_) return;
  if (image.input_.encoded && size_ == image.header_->size) {
    turn_ = image.decoder_.orientation();
    size_ = image.size_;
    return;
  }
  throw Error(ErrorKind::Schema,
              cat(quote(input_.name), " is ", size_.width, "x", size_.height, ", but the image ",
                  quote(image.input_.name), " is ", image.size_.width, "x", image.size_.height),
              "fields that are transformed together must have one size");
}

bool StoredImage::can_reduce() const {
  return recipe_.reduced_decode && input_.encoded && input_.role == Role::Image &&
         recipe_.cache_bytes == 0 && turn_.upright() && decoder_.can_reduce();
}

Size StoredImage::reduced_offset(int reduction) const {
  return decoder_.orientation().reduced_offset(header_->size, reduction);
}

View StoredImage::pixels(int64_t position, Rect rect, int reduction, std::vector<Notice>& notices) {
  rect = turn_.stored_rect(rect, turn_.upright_size(size_));
  if (!input_.encoded) return turn_.apply(array(rect), turned_);
  if (input_.role == Role::Mask) return turn_.apply(labels(rect), turned_);
  decoder_.add_notices(notices);
  return turn_.apply(decoded(position, rect, reduction), turned_);
}

View StoredImage::decoded(int64_t position, Rect rect, int reduction) {
  if (recipe_.cache_bytes != 0) {
    SampleStore& cache = *input_.cache;
    const CacheHead head{libdeflate_crc32(0, stored_.data(), stored_.size()), decoder_.size()};
    const Bytes cached = cache.find(position);
    if (!cached.empty() && load<CacheHead>(cached.data()) == head) {
      // No operation writes to its input.
      auto* data = const_cast<uint8_t*>(cached.data()) + sizeof head;
      return dense_view(data, head.size, channels()).part(rect);
    }
    const size_t bytes = head.size.area() * channels() + Scratch::kSlack;
    if (cached.empty() && cache.has_room(sizeof head + bytes)) {
      const View whole = workspace_.image(head.size, channels());
      convert_channels(decoder_.decode(Rect::whole(head.size), channels()), whole);
      cache.insert(position, {reinterpret_cast<const uint8_t*>(&head), sizeof head},
                   {whole.data, bytes});
      return whole.part(rect);
    }
  }
  return decoder_.decode(rect, channels(), reduction, {input_.seek_index.get(), position});
}

View StoredImage::labels(Rect rect) {
  const View labels = decoder_.decode_labels().part(rect);
  if (labels.dtype == input_.dtype) return labels;
  if (labels.dtype != kUInt8) {
    throw Error(ErrorKind::Schema, "the mask has 16 bits a pixel, but the first ones have 8",
                "save all the masks with one depth");
  }
  const View wide = workspace_.image(rect.size(), 1, kUInt16);
  for (int y = 0; y < rect.height; ++y) {
    std::copy_n(labels.row(y), rect.width, reinterpret_cast<uint16_t*>(wide.row(y)));
  }
  return wide;
}

View StoredImage::array(Rect rect) {
  auto* data = const_cast<uint8_t*>(stored_.data());
  View pixels = dense_view(data, input_.size, input_.channels, input_.dtype).part(rect);
  if (input_.planar) {
    pixels = workspace_.image(rect.size(), input_.channels);
    for (int c = 0; c < input_.channels; ++c) {
      const View plane = dense_view(data + c * input_.size.area(), input_.size, 1).part(rect);
      for (int y = 0; y < rect.height; ++y) {
        const uint8_t* from = plane.row(y);
        uint8_t* to = pixels.row(y) + c;
        for (ptrdiff_t x = 0; x < rect.width; ++x) to[x * pixels.channels] = from[x];
      }
    }
  }
  if (pixels.channels == channels()) return pixels;
  const View converted = workspace_.image(rect.size(), channels());
  convert_channels(pixels, converted);
  return converted;
}

}  // namespace safeio
