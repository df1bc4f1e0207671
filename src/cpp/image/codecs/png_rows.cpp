#include "image/codecs/png_rows.h"

#include <libdeflate.h>

#include <memory>
#include <new>

#include "image/kernels/unfilter.h"
#include "io/deflate.h"

namespace safeio {
namespace {

constexpr size_t kChunkFrame = 12;  // Its length, name and checksum.

/// The data of the IDAT chunks with which `chunks` starts, or nothing if one is damaged.
Bytes join_chunks(Bytes chunks, Scratch& scratch) {
  uint8_t* joined = scratch.reserve(chunks.size());
  size_t size = 0;
  while (chunks.size() >= kChunkFrame && as_text(chunks.subspan(4, 4)) == "IDAT") {
    const size_t length = load_be32(chunks.data());
    if (length > INT32_MAX || length > chunks.size() - kChunkFrame ||
        libdeflate_crc32(0, &chunks[4], 4 + length) != load_be32(&chunks[8 + length])) {
      return {};
    }
    std::memcpy(joined + size, &chunks[8], length);
    size += length;
    chunks = chunks.subspan(kChunkFrame + length);
  }
  return {joined, size};
}

/// Whether all of `stream` gives exactly `size` bytes, with the right checksum.
bool inflate(Bytes stream, uint8_t* out, size_t size) {
  // zlib holds a stream to the window that it declares, and libdeflate does not.
  constexpr size_t kFullWindow = 1 << 15;
  if (stream.empty() || size_t{256} << (stream[0] >> 4) < std::min(size, kFullWindow)) return false;
  const DeflateState inflater = new_deflate_state();
  size_t used = 0;
  return libdeflate_zlib_decompress_ex(inflater.get(), stream.data(), stream.size(), out, size,
                                       &used, nullptr) == LIBDEFLATE_SUCCESS &&
         used == stream.size();
}

/// libpng's weights, and its rounding down.
uint8_t grey_of(const uint8_t* rgb) {
  return static_cast<uint8_t>((9797 * rgb[0] + 19234 * rgb[1] + 3737 * rgb[2]) >> 15);
}

template <class Convert>
void for_each_pixel(const View& in, const View& out, Convert convert) {
  const ptrdiff_t from_step = in.channels, to_step = out.channels;
  for (int y = 0; y < in.height; ++y) {
    const uint8_t* from = in.row(y);
    uint8_t* to = out.row(y);
    for (int x = in.width; x > 0; --x, from += from_step, to += to_step) convert(from, to);
  }
}

/// The samples of 16 bits in `in` have their high bytes first.
void convert_deep(const View& in, const View& out) {
  const size_t count = in.row_bytes() / 2;
  for (int y = 0; y < in.height; ++y) {
    const uint8_t* from = in.row(y);
    uint8_t* to = out.row(y);
    if (out.dtype == kUInt8) {
      for (size_t i = 0; i < count; ++i) to[i] = from[2 * i];
    } else {
      for (size_t i = 0; i < count; ++i)
        reinterpret_cast<uint16_t*>(to)[i] = load_be16(from + 2 * i);
    }
  }
}

/// Turns unfiltered rows, which it may overwrite, into what was asked for.
void convert(View in, const PngRows& png, bool looks_up, const View& out) {
  if (in.dtype == kUInt16) {
    if (in.channels == out.channels) return convert_deep(in, out);
    const View deep = in;
    in.dtype = kUInt8;
    convert_deep(deep, in);
  }
  if (looks_up && out.channels == 1) {
    for_each_pixel(in, out, [&](auto from, auto to) { *to = grey_of(png.palette[*from].data()); });
  } else if (looks_up && out.channels == 3) {
    for_each_pixel(in, out, [&](auto from, auto to) { std::memcpy(to, &png.palette[*from], 3); });
  } else if (looks_up) {
    for_each_pixel(in, out, [&](auto from, auto to) { std::memcpy(to, &png.palette[*from], 4); });
  } else if (in.channels == 2 && out.channels != 2) {
    for_each_pixel(in, out, [channels = out.channels](auto from, auto to) {
      to[0] = from[0];
      if (channels >= 3) to[1] = to[2] = from[0];
      if (channels == 4) to[3] = from[1];
    });
  } else if (in.channels >= 3 && out.channels == 1) {
    for_each_pixel(in, out, [](auto from, auto to) { *to = grey_of(from); });
  } else {
    convert_channels(in, out);
  }
}

}  // namespace

std::optional<View> decode_png_rows(const PngRows& png, const Decoding& job, int channels,
                                    DType dtype) {
  constexpr int kCount = FilteredRows::kCount;
  const Size size = job.header.size;
  const bool deep = png.sample_bytes == 2;
  if (size.height < kCount) return {};  // The rows that it lacks would take time and memory.
  if (job.want != Want::Picture && channels != png.bands) return {};
  if (deep && png.bands >= 3 && channels == 1) return {};  // libpng makes grey before it cuts.

  // The filtered rows lie at the end of the result's memory, so that the rows which are done never
  // reach those that are not.
  const int pixel_bytes = png.bands * png.sample_bytes;
  const size_t row_bytes = size_t{1} * size.width * pixel_bytes;
  const size_t filtered_bytes = (1 + row_bytes) * size.height;
  const size_t room = std::max(filtered_bytes, size.area() * channels * dtype.size);
  const View out = dense_view(job.pixels.reserve(room), size, channels, dtype);
  uint8_t* filtered = out.data + (room - filtered_bytes);
  if (!inflate(join_chunks(png.chunks, job.spare), filtered, filtered_bytes)) return {};

  // An odd number of cache lines, so that the rows do not compete for a few places in the cache.
  const auto stride =
      static_cast<ptrdiff_t>((row_bytes + 2 * FilteredRows::kMargin + 63) / 128 * 128 + 64);
  uint8_t* band = job.spare.reserve((1 + kCount) * stride);
  std::memset(band, 0, (1 + kCount) * stride);
  uint8_t* above = band + FilteredRows::kMargin;
  FilteredRows rows{above + stride, stride, row_bytes, pixel_bytes, {}};
  View done{rows.first, size.width, kCount, png.bands, stride, deep ? kUInt16 : kUInt8};
  for (int top = 0; top < size.height; top += kCount) {
    done.height = std::min(kCount, size.height - top);
    for (int y = 0; y < done.height; ++y) rows.filters[y] = filtered[y * (1 + row_bytes)];
    if (std::ranges::max(rows.filters) > FilteredRows::kPaeth) return {};
    const bool only_sub = std::ranges::count(rows.filters, FilteredRows::kSub) == kCount;
    for (int y = 0; y < done.height; ++y, filtered += 1 + row_bytes) {
      if (only_sub) {
        undo_sub(filtered + 1, row_bytes, pixel_bytes, done.row(y));
      } else {
        std::memcpy(done.row(y), filtered + 1, row_bytes);
      }
    }
    if (!only_sub) unfilter(rows);
    std::memcpy(above, done.row(kCount - 1), row_bytes);
    convert(done, png, job.header.indexed && job.want != Want::Labels,
            out.part({0, top, size.width, done.height}));
  }
  return out;
}

}  // namespace safeio
