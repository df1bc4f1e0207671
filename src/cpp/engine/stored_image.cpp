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
  if (input_.encoded && input_.role == Role::Image) check_type();
}

void StoredImage::check_type() const {
  if (recipe_.keep_depth && kUInt8 != input_.type.dtype) {
    throw Error(ErrorKind::Schema,
                cat("the image holds ", name_of(kUInt8), ", but the first ones hold ",
                    name_of(input_.type.dtype)),
                "save all the images with one depth, or leave out keep_depth");
  }
  const int own = recipe_.keep_depth ? header_->channels : header_->channels;
  if (recipe_.keep_channels && own != channels() && (own != 1 || channels() != 3)) {
    throw Error(ErrorKind::Schema,
                cat("the image has ", own, own == 1 ? " channel" : " channels",
                    ", but the first ones have ", channels()),
                "save all the images alike, or give channels a number");
  }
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
         input_.type.plain() && recipe_.cache_bytes == 0 && turn_.upright() &&
         decoder_.can_reduce();
}

Size StoredImage::reduced_offset(int reduction) const {
  return decoder_.orientation().reduced_offset(header_->size, reduction);
}

View StoredImage::pixels(int64_t position, Rect rect, int reduction, std::vector<Notice>& notices) {
  rect = turn_.stored_rect(rect, turn_.upright_size(size_));
  if (!input_.encoded) return turn_.apply(array(rect), turned_);
  if (input_.role == Role::Mask) return turn_.apply(labels(rect), turned_);
  const View pixels = input_.type.plain()
                          ? decoded(position, rect, reduction)
                          : with_channels(decoded(position, rect, 1), channels(), workspace_);
  decoder_.add_notices(notices);
  return turn_.apply(pixels, turned_);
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
  if (labels.dtype == input_.type.dtype) return labels;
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
  const DType dtype = input_.type.dtype;
  View pixels = dense_view(data, input_.size, input_.channels, dtype).part(rect);
  if (input_.planar) {
    pixels = workspace_.image(rect.size(), input_.channels, dtype);
    for (size_t c = 0; c < static_cast<size_t>(input_.channels); ++c) {
      uint8_t* start = data + c * input_.size.area() * dtype.size;
      const View plane = dense_view(start, input_.size, 1, dtype).part(rect);
      for (int y = 0; y < rect.height; ++y) {
        copy_spaced(plane.row(y), 1, pixels.row(y) + c * dtype.size, pixels.channels, dtype.size,
                    rect.width);
      }
    }
  }
  return with_channels(pixels, channels(), workspace_);
}

}  // namespace safeio
