#include "image/output.h"

#include "image/gather.h"
#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/output.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/cache_control.h>

#include "image/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using DF = hn::ScalableTag<float>;
using DI = hn::RebindToSigned<DF>;
using DU8 = hn::Rebind<uint8_t, DF>;
constexpr size_t kLanes = hn::MaxLanes(DF());

// Each of these stores one vector of floats. Highway's own 16-bit conversions truncate on some
// targets; ours round to nearest even everywhere, as NumPy and torch do.

struct StoreFloat32 {
  using T = float;
  static HWY_INLINE void store(hn::Vec<DF> v, T* to) { hn::StoreU(v, DF(), to); }
};

/// For batches that outgrow the caches: the stores neither wait for memory nor evict the image.
struct StreamFloat32 {
  using T = float;
  static HWY_INLINE void store(hn::Vec<DF> v, T* to) { hn::Stream(v, DF(), to); }
};

struct StoreBFloat16 {
  using T = int16_t;
  static HWY_INLINE void store(hn::Vec<DF> v, T* to) {
    const auto bits = hn::BitCast(DI(), v);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(DI(), 1));
    const auto rounded = hn::ShiftRight<16>(bits + hn::Set(DI(), 0x7FFF) + odd);
    hn::StoreU(hn::DemoteTo(hn::Rebind<T, DF>(), rounded), hn::Rebind<T, DF>(), to);
  }
};

struct StoreFloat16 {
  using T = int16_t;
  static HWY_INLINE void store(hn::Vec<DF> v, T* to) {
    const DI di;
    const auto size = hn::Min(hn::Abs(v), hn::Set(DF(), 65536.0F));
    const auto bits = hn::BitCast(di, size);
    const auto odd = hn::And(hn::ShiftRight<13>(bits), hn::Set(di, 1));
    const auto normal = hn::ShiftRight<13>(bits + hn::Set(di, 0xFFF - (112 << 23)) + odd);
    // Adding one half shifts a subnormal's bits into place, and rounds them.
    const auto half = hn::Set(DF(), 0.5F);
    const auto subnormal = hn::BitCast(di, size + half) - hn::BitCast(di, half);
    const auto magnitude = hn::IfThenElse(bits < hn::Set(di, 113 << 23), subnormal, normal);
    const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(di, v)), hn::Set(di, ~0x7FFF));
    hn::StoreU(hn::DemoteTo(hn::Rebind<T, DF>(), hn::Or(magnitude, sign)), hn::Rebind<T, DF>(), to);
  }
};

template <class Integer>
struct StoreInteger {
  using T = Integer;
  static HWY_INLINE void store(hn::Vec<DF> v, T* to) {
    const auto bounded = hn::Min(hn::Max(v, hn::Set(DF(), -256.0F)), hn::Set(DF(), 256.0F));
    hn::StoreU(hn::DemoteTo(hn::Rebind<T, DF>(), hn::NearestInt(bounded)), hn::Rebind<T, DF>(), to);
  }
};

/// Stores `count` values, which `make(i)` gives a vector at a time, and not a byte more.
template <class Store, class Make>
HWY_INLINE void store_run(size_t count, uint8_t* into, const Make& make) {
  using T = typename Store::T;
  auto* to = reinterpret_cast<T*>(into);
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) Store::store(make(i), to + i);
  if (i == count) return;
  HWY_ALIGN T tail[kLanes];
  Store::store(make(i), tail);
  std::memcpy(to + i, tail, (count - i) * sizeof(T));
}

struct MapPixels {
  const uint8_t* pixels;
  const float *mean, *gain, *bias;

  HWY_INLINE hn::Vec<DF> operator()(size_t i) const {
    const auto x = hn::ConvertTo(DF(), hn::PromoteTo(DI(), hn::LoadU(DU8(), pixels + i)));
    return (x - hn::LoadU(DF(), mean + i)) * hn::LoadU(DF(), gain + i) + hn::LoadU(DF(), bias + i);
  }
};

struct LoadValues {
  const float* values;
  size_t count;

  HWY_INLINE hn::Vec<DF> operator()(size_t i) const {
    HWY_ALIGN float padded[kLanes] = {};
    std::memcpy(padded, values + i, std::min(kLanes, count - i) * sizeof(float));
    return hn::Load(DF(), padded);
  }
};

template <class Make>
HWY_INLINE void store_as(DType dtype, size_t count, uint8_t* into, const Make& make) {
  if (dtype == kFloat32) return store_run<StoreFloat32>(count, into, make);
  if (dtype == kFloat16) return store_run<StoreFloat16>(count, into, make);
  if (dtype == kBFloat16) return store_run<StoreBFloat16>(count, into, make);
  if (dtype == kInt8) return store_run<StoreInteger<int8_t>>(count, into, make);
  store_run<StoreInteger<uint8_t>>(count, into, make);
}

/// Rearranges one row into `out`: mirrored or not, and as planes of `width` or still interleaved.
/// The vectors at a row's end overlap the ones before, so that planes don't spill into each other.
template <int kChannels>
void arrange_row(const uint8_t* in, size_t width, bool mirror, bool planar, uint8_t* out) {
  size_t x = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::Full128<uint8_t> d;
  HWY_ALIGN static constexpr uint8_t kBackwards[] = {15, 14, 13, 12, 11, 10, 9, 8,
                                                     7,  6,  5,  4,  3,  2,  1, 0};
  const auto order = mirror ? hn::Load(d, kBackwards) : hn::Iota(d, 0);
  for (; width >= 16 && x < width; x += 16) {
    const size_t from = std::min(x, width - 16), to = mirror ? width - 16 - from : from;
    hn::Vec<decltype(d)> v[4];
    if constexpr (kChannels == 1) v[0] = hn::LoadU(d, in + from);
    if constexpr (kChannels == 3) hn::LoadInterleaved3(d, in + 3 * from, v[0], v[1], v[2]);
    if constexpr (kChannels == 4) hn::LoadInterleaved4(d, in + 4 * from, v[0], v[1], v[2], v[3]);
    for (int c = 0; c < kChannels; ++c) v[c] = hn::TableLookupBytes(v[c], order);
    if (planar || kChannels == 1) {
      for (int c = 0; c < kChannels; ++c) hn::StoreU(v[c], d, out + c * width + to);
    } else if constexpr (kChannels == 3) {
      hn::StoreInterleaved3(v[0], v[1], v[2], d, out + 3 * to);
    } else if constexpr (kChannels == 4) {
      hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, out + 4 * to);
    }
  }
#endif
  for (; x < width; ++x) {
    const size_t to = mirror ? width - 1 - x : x;
    for (size_t c = 0; c < kChannels; ++c) {
      out[planar ? c * width + to : to * kChannels + c] = in[x * kChannels + c];
    }
  }
}

#if SAFEIO_HAS_BLOCKS

/// For plain and mirrored rows, and each colour: the shuffle that widens it from four pixels.
alignas(16) constexpr auto kColourOrders = [] {
  std::array<std::array<std::array<uint32_t, 4>, 3>, 2> orders{};
  for (uint32_t c = 0; c < 3; ++c) {
    for (uint32_t i = 0; i < 4; ++i)
      orders[0][c][i] = orders[1][c][3 - i] = 0x80808000 | (3 * i + c);
  }
  return orders;
}();

/// The rows must fill a vector. Each plane's row is written whole, since streaming stores are
/// slower in three places at once.
template <class Store>
void write_planes(const View& given, const PlaneWriter::Job& job) {
  // Copies, since for all that the compiler knows a vector store could change them.
  const View rows = given;
  const bool mirror = job.mirror;
  const ptrdiff_t width = rows.width, last = width - kLanes, step = mirror ? -3 : 3;
  std::array<int32_t, kBlocks> offsets{};
  for (size_t i = 0; i < kBlocks; ++i)
    offsets[i] = static_cast<int32_t>(12 * (mirror ? kBlocks - 1 - i : i));
  for (ptrdiff_t y = 0; y < rows.height; ++y) {
    const uint8_t* from = rows.data + y * rows.stride + (mirror ? 3 * last : 0);
    for (ptrdiff_t c = 0; c < 3; ++c) {
      auto* to = reinterpret_cast<typename Store::T*>(job.into) +
                 (c * job.size.height + job.top + y) * width;
      const V8 order = hn::BitCast(D8(), hn::LoadDup128(hn::RebindToUnsigned<DF>(),
                                                        kColourOrders[mirror ? 1 : 0][c].data()));
      const auto mean = hn::Set(DF(), job.values.mean[c]), gain = hn::Set(DF(), job.values.gain[c]),
                 bias = hn::Set(DF(), job.values.bias[c]);
      const auto write = [&](ptrdiff_t x) HWY_ATTR {
        const V8 pixels = gather_blocks(D8(), from + step * x, offsets.data());
        const auto levels = hn::BitCast(DI(), hn::TableLookupBytesOr0(pixels, order));
        Store::store((hn::ConvertTo(DF(), levels) - mean) * gain + bias, to + x);
      };
      for (ptrdiff_t x = 0; x < last; x += kLanes) write(x);
      write(last);  // It may overlap the one before.
    }
  }
  if (std::is_same_v<Store, StreamFloat32> && job.top + rows.height == job.size.height)
    hwy::FlushStream();
}

#endif

/// Whether rows of `run_bytes` each should go past the caches.
bool streams(DType dtype, size_t run_bytes, size_t runs, const uint8_t* into) {
  constexpr size_t kCacheLine = 64, kLargeImage = 100 << 10;
  return dtype == kFloat32 && run_bytes % kCacheLine == 0 &&
         reinterpret_cast<uintptr_t>(into) % kCacheLine == 0 && runs * run_bytes >= kLargeImage;
}

/// Row `y` of a mean image, arranged as `arrange_row` arranges the pixels.
void arrange_means(const OutputFormat& format, const View& image, int y, bool mirror, float* out) {
  const size_t width = image.width, channels = image.channels;
  for (size_t c = 0; c < channels; ++c) {
    for (size_t x = 0; x < width; ++x) {
      const size_t to = mirror ? width - 1 - x : x;
      if (format.channels_last) {
        out[to * channels + c] = format.mean_image[(y * width + x) * channels + c];
      } else {
        out[c * width + to] = format.mean_image[(c * image.height + y) * width + x];
      }
    }
  }
}

}  // namespace

/// Null if there is none for the case.
PlaneWriter::Kernel plane_kernel([[maybe_unused]] Size size, [[maybe_unused]] DType dtype,
                                 [[maybe_unused]] const uint8_t* into) {
#if SAFEIO_HAS_BLOCKS
  if (size_t(size.width) < kLanes) return nullptr;
  if (streams(dtype, size_t(size.width) * dtype.size, size_t{3} * size.height, into))
    return write_planes<StreamFloat32>;
  if (dtype == kFloat32) return write_planes<StoreFloat32>;
  if (dtype == kFloat16) return write_planes<StoreFloat16>;
  if (dtype == kBFloat16) return write_planes<StoreBFloat16>;
#endif
  return nullptr;
}

void write_output(const View& image, bool mirror, const ValueMap& values,
                  const OutputFormat& format, uint8_t* into, Scratch& scratch) {
  const size_t width = image.width, channels = image.channels, count = image.row_bytes();
  const bool planar = !format.channels_last;
  const size_t runs = planar ? channels : 1, run = count / runs;
  const size_t run_bytes = run * format.dtype.size;
  const bool stream = streams(format.dtype, run_bytes, runs * image.height, into);

  const size_t padded = count + 16;
  auto* mean = scratch.reserve<float>(4 * padded);
  float *gain = mean + padded, *bias = gain + padded;
  auto* arranged = reinterpret_cast<uint8_t*>(bias + padded);
  std::fill_n(mean, 3 * padded, 0.0F);
  for (size_t c = 0; c < channels; ++c) {
    for (size_t x = 0; x < width; ++x) {
      const size_t i = planar ? c * width + x : x * channels + c;
      mean[i] = values.mean[c];
      gain[i] = values.gain[c];
      bias[i] = values.bias[c];
    }
  }

  const auto arrange = channels == 3   ? arrange_row<3>
                       : channels == 1 ? arrange_row<1>
                                       : arrange_row<4>;
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* pixels = image.row(y);
    if (mirror || runs > 1) {
      arrange(pixels, width, mirror, planar, arranged);
      pixels = arranged;
    }
    if (!format.mean_image.empty()) arrange_means(format, image, y, mirror, mean);
    for (size_t r = 0; r < runs; ++r) {
      uint8_t* to = into + (r * image.height + y) * run_bytes;
      const size_t i = r * run;
      const MapPixels map{pixels + i, mean + i, gain + i, bias + i};
      if (stream) {
        store_run<StreamFloat32>(run, to, map);
      } else if (format.dtype == kUInt8) {
        std::memcpy(to, pixels + i, run);
      } else {
        store_as(format.dtype, run, to, map);
      }
    }
  }
  if (stream) hwy::FlushStream();
}

void write_values(const float* values, size_t count, DType dtype, uint8_t* into) {
  store_as(dtype, count, into, LoadValues{values, count});
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(plane_kernel);
HWY_EXPORT(write_output);
HWY_EXPORT(write_values);

bool PlaneWriter::takes(Size size, PixelType type, const OutputFormat& format) {
  return type.dtype == kUInt8 && type.channels == 3 && !format.channels_last &&
         format.mean_image.empty() &&
         HWY_DYNAMIC_DISPATCH(plane_kernel)(size, format.dtype, nullptr) != nullptr;
}

PlaneWriter::PlaneWriter(Size size, bool mirror, const ValueMap& values, DType dtype, uint8_t* into)
    : job_{size, mirror, values, into},
      kernel_(HWY_DYNAMIC_DISPATCH(plane_kernel)(size, dtype, into)) {}

void PlaneWriter::take(const View& rows) {
  kernel_(rows, job_);
  job_.top += rows.height;
}

void write_output(const View& image, bool mirror, const ValueMap& values,
                  const OutputFormat& format, uint8_t* into, Scratch& scratch) {
  if (PlaneWriter::takes(image.size(), {image.dtype, image.channels}, format))
    return PlaneWriter(image.size(), mirror, values, format.dtype, into).take(image);
  HWY_DYNAMIC_DISPATCH(write_output)(image, mirror, values, format, into, scratch);
}

void copy_pixels(const View& image, bool mirror, uint8_t* into, Scratch& scratch) {
  const ptrdiff_t bytes = image.pixel_bytes();
  if (mirror && (bytes == 1 || bytes == 3 || bytes == 4)) {
    const View as_bytes{image.data, image.width, image.height, int(bytes), image.stride};
    return write_output(as_bytes, true, {}, {.channels_last = true}, into, scratch);
  }
  for (int y = 0; y < image.height; ++y, into += image.row_bytes()) {
    if (!mirror) {
      std::memcpy(into, image.row(y), image.row_bytes());
      continue;
    }
    const uint8_t* last = image.row(y) + image.row_bytes() - bytes;
    gather_pixels(bytes, image.width, into, [=](int x) { return last - x * bytes; });
  }
}

void write_values(const float* values, size_t count, DType dtype, uint8_t* into) {
  HWY_DYNAMIC_DISPATCH(write_values)(values, count, dtype, into);
}

}  // namespace safeio
#endif
