#include "engine/stored_image.h"
#include "engine/stored_array.h"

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

void StoredImage::open(const Value& stored) {
  value_ = stored;
  stored_ = stored.bytes;
  turn_ = Orientation();
  if (input_.encoded) header_ = &decoder_.open(stored_, recipe_.exif);
  size_ = input_.encoded ? decoder_.size() : input_.size;
  if (input_.encoded && input_.role == Role::Image) check_type();
}

void StoredImage::check_type() const {
  if (recipe_.keep_depth && header_->dtype != input_.type.dtype) {
    throw Error(ErrorKind::Schema,
                cat("the image holds ", name_of(header_->dtype), ", but the first ones hold ",
                    name_of(input_.type.dtype)),
                "save all the images with one depth, or leave out keep_depth");
  }
  const int own = recipe_.keep_depth ? header_->bands : header_->channels;
  if (recipe_.keep_channels && own != channels() && (own != 1 || channels() != 3)) {
    throw Error(ErrorKind::Schema,
                cat("the image has ", own, own == 1 ? " channel" : " channels",
                    ", but the first ones have ", channels()),
                "save all the images alike, or give channels a number");
  }
}

int StoredImage::align_with(const StoredImage& image) {
  const bool may_scale = input_.role == Role::Image;
  const auto scale_from = [&](Size size) {
    const int scale = may_scale ? size_.width / size.width : 1;
    return size_.width == size.width * scale && size_.height == int64_t{size.height} * scale ? scale
                                                                                             : 0;
  };
  int scale = scale_from(image.size_);
  if (scale == 0 && image.input_.encoded) {
    scale = scale_from(image.header_->size);
    if (scale > 0) turn_ = image.decoder_.orientation();
  }
  if (scale > 0 && (input_.scale == 0 || scale == input_.scale)) {
    size_ = turn_.upright_size(size_);
    return scale;
  }
  throw Error(ErrorKind::Schema,
              cat(quote(input_.name), " is ", size_.width, "x", size_.height, ", but the image ",
                  quote(image.input_.name), " is ", image.size_.width, "x", image.size_.height),
              cat("fields that are transformed together must have one size",
                  may_scale ? ", or a later image one whole multiple of it in all samples" : ""));
}

void StoredImage::align(Points& points, const Frame& frame) const {
  if (frame.fractions) return points.move(PointMap::stretch({1, 1}, size_), size_);
  const auto fits = [&](Size size) {
    return frame.width == size.width && frame.height == size.height;
  };
  if (fits(size_)) return;
  if (input_.encoded && fits(header_->size))
    return decoder_.orientation().apply(points, header_->size);
  throw Error(ErrorKind::Schema,
              cat("the annotations are for an image of ", frame.width, "x", frame.height,
                  ", but this one is ", size_.width, "x", size_.height),
              "use the image that was annotated, or correct the stated size");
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
                          : with_channels(decoder_.decode_deep(rect), channels(), workspace_);
  decoder_.add_notices(notices);
  return turn_.apply(pixels, turned_);
}

View StoredImage::decoded(int64_t position, Rect rect, int reduction) {
  const JpegMemory memory{input_.seek_index.get(), position, recipe_.jpeg_stores.get()};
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
      convert_channels(decoder_.decode(Rect::whole(head.size), channels(), 1, memory), whole);
      cache.insert(position, {reinterpret_cast<const uint8_t*>(&head), sizeof head},
                   {whole.data, bytes});
      return whole.part(rect);
    }
  }
  return decoder_.decode(rect, channels(), reduction, memory);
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
  const DType dtype = input_.type.dtype;
  const size_t down = input_.first_axis;
  Region region;
  std::ranges::copy(input_.shape, region.count.begin());
  region.start[down] = rect.y;
  region.count[down] = rect.height;
  region.start[down + 1] = rect.x;
  region.count[down + 1] = rect.width;
  const ArrayView stored = look_at(value_, input_.shape, dtype.size, region, region_);
  // No operation writes to its input.
  auto* data = const_cast<uint8_t*>(stored.data);
  View pixels{data, rect.width, rect.height, input_.channels, stored.steps[down], dtype};
  if (input_.planar && input_.channels > 1) {
    pixels = workspace_.image(rect.size(), pixels);
    for (ptrdiff_t c = 0; c < input_.channels; ++c) {
      for (int y = 0; y < rect.height; ++y) {
        copy_spaced(data + c * stored.steps[0] + y * stored.steps[1], 1,
                    pixels.row(y) + c * dtype.size, pixels.channels, dtype.size, rect.width);
      }
    }
  }
  return with_channels(pixels, channels(), workspace_);
}

}  // namespace safeio
