#include "sources/hdf5/filters.h"

#include <libdeflate.h>

#include <algorithm>
#include <new>

#include "errors/error.h"
#include "sources/hdf5/lzf.h"

namespace safeio::hdf5 {
namespace {

constexpr size_t kChecksumBytes = 4;

[[noreturn]] void damaged(std::string cause) { throw Error(ErrorKind::Format, std::move(cause)); }

/// Returns the data that comes before the checksum.
Bytes verify_fletcher32(Bytes in) {
  if (in.size() < kChecksumBytes) damaged("it is too short to hold its checksum");
  const Bytes data = in.first(in.size() - kChecksumBytes);
  constexpr uint32_t kModulus = 65535;
  constexpr size_t kRun = 256;  // Words whose weighted sum fits 32 bits.
  uint64_t low = 0, high = 0;
  for (size_t at = 0, words = data.size() / 2; at < words; at += kRun) {
    const auto count = static_cast<uint32_t>(std::min(kRun, words - at));
    const uint8_t* run = &data[2 * at];
    uint32_t sum = 0, weighted = 0;
    for (size_t i = 0; i < count; ++i) {
      const auto word = static_cast<uint16_t>(run[2 * i] << 8 | run[2 * i + 1]);
      sum += word;
      weighted += uint32_t{word} * static_cast<uint16_t>(count - i);
    }
    high = (high + low * count + weighted) % kModulus;
    low = (low + sum) % kModulus;
  }
  if (data.size() % 2 != 0) {
    low = (low + (data.back() << 8)) % kModulus;
    high = (high + low) % kModulus;
  }
  const uint8_t* stored = in.data() + data.size();
  const auto matches = [&](uint32_t stored_low, uint32_t stored_high) {
    return stored_low % kModulus == low && stored_high % kModulus == high;
  };
  // HDF5 before 1.6.3 swapped the bytes of each half.
  if (!matches(load<uint16_t>(stored), load<uint16_t>(stored + 2)) &&
      !matches(load_be16(stored), load_be16(stored + 2))) {
    damaged("its Fletcher-32 checksum does not match");
  }
  return data;
}

/// With a size that is known when compiling, the loop is vectorized.
template <class Size>
void interleave(const uint8_t* __restrict in, size_t count, Size size, uint8_t* __restrict out) {
  for (size_t i = 0; i < count; ++i) {
    for (size_t byte = 0; byte < size; ++byte) out[i * size + byte] = in[byte * count + i];
  }
}

void unshuffle(Bytes in, size_t size, uint8_t* out) {
  const size_t count = in.size() / size;
  if (size == 2) {
    interleave(in.data(), count, std::integral_constant<size_t, 2>(), out);
  } else if (size == 4) {
    interleave(in.data(), count, std::integral_constant<size_t, 4>(), out);
  } else if (size == 8) {
    interleave(in.data(), count, std::integral_constant<size_t, 8>(), out);
  } else {
    interleave(in.data(), count, size, out);
  }
  std::ranges::copy(in.subspan(count * size), out + count * size);
}

}  // namespace

void Unfilter::Free::operator()(libdeflate_decompressor* inflater) const {
  libdeflate_free_decompressor(inflater);
}

bool Unfilter::handles(std::span<const Filter> filters) {
  const auto count = [&](int id) { return std::ranges::count(filters, id, &Filter::id); };
  // Between two compressors, the size of the data is unknown.
  const auto compressors = count(Filter::kDeflate) + count(Filter::kLzf);
  return compressors <= 1 && filters.size() <= 32 &&
         compressors + count(Filter::kShuffle) + count(Filter::kFletcher32) == std::ssize(filters);
}

void Unfilter::inflate(Bytes in, std::span<uint8_t> out) {
  if (!inflater_) inflater_.reset(libdeflate_alloc_decompressor());
  if (!inflater_) throw std::bad_alloc();
  const libdeflate_result result = libdeflate_zlib_decompress(inflater_.get(), in.data(), in.size(),
                                                              out.data(), out.size(), nullptr);
  if (result == LIBDEFLATE_BAD_DATA) damaged("its gzip data is invalid");
  if (result != LIBDEFLATE_SUCCESS) damaged("its gzip data inflates to the wrong size");
}

void Unfilter::run(std::span<const Filter> filters, uint32_t skipped, Bytes stored,
                   std::span<uint8_t> out) {
  std::array<const Filter*, 32> steps{};
  size_t count = 0, checksums = 0, turn = 0;
  for (size_t i = 0; i < filters.size(); ++i) {
    const Filter& filter = filters[i];
    const bool idle = filter.id == Filter::kShuffle && filter.first_value <= 1;
    if (idle || (skipped >> i & 1) != 0) continue;
    steps.at(count++) = &filter;
    checksums += filter.id == Filter::kFletcher32 ? 1 : 0;
  }
  Bytes data = stored;
  while (count > 0) {
    const Filter& filter = *steps.at(--count);
    if (filter.id == Filter::kFletcher32) {
      data = verify_fletcher32(data);
      --checksums;
      continue;
    }
    const bool shuffle = filter.id == Filter::kShuffle;
    const size_t size = shuffle ? data.size() : out.size() + checksums * kChecksumBytes;
    const bool last = count == 0 && size == out.size();
    const std::span to = last ? out : std::span(between_.at(turn++ % 2).reserve(size), size);
    if (shuffle) {
      unshuffle(data, filter.first_value, to.data());
    } else if (filter.id == Filter::kDeflate) {
      inflate(data, to);
    } else if (lzf_decompress(data, to) != size) {
      damaged("its LZF data is invalid");
    }
    data = to;
  }
  if (data.size() != out.size())
    damaged(cat("it holds ", with_commas(data.size()), " bytes, not ", with_commas(out.size())));
  if (data.data() != out.data()) std::ranges::copy(data, out.begin());
}

}  // namespace safeio::hdf5
