#include "sources/hdf5/filters/unfilter.h"

#include <algorithm>

#include "errors/error.h"
#include "io/deflate.h"
#include "sources/hdf5/filters/bit_packing.h"
#include "sources/hdf5/filters/library.h"
#include "sources/hdf5/filters/lzf.h"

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

bool keeps_size(const Filter& filter) {
  return filter.id == Filter::kShuffle || filter.id == Filter::kFletcher32;
}

bool is_own(const Filter& filter) {
  return keeps_size(filter) || Codecs::has(filter.id) || filter.id == Filter::kLzf ||
         filter.id == Filter::kNbit || filter.id == Filter::kScaleOffset;
}

}  // namespace

void Unfilter::require(std::span<const Filter> filters) {
  for (const Filter& filter : filters) {
    if (!is_own(filter)) require_foreign_filter(filter);
  }
}

void Unfilter::check_growth(std::span<const Filter> filters, uint64_t stored, uint64_t bytes) {
  uint64_t most = stored + 1;
  for (const Filter& filter : filters) {
    if (keeps_size(filter)) continue;
    if (filter.id != Filter::kDeflate && filter.id != Filter::kLzf) return;
    most = times(most, kBestDeflateRatio);  // LZF's is less.
  }
  if (bytes > most)
    damaged(cat("its ", with_commas(stored), " bytes cannot inflate to ", with_commas(bytes)));
}

size_t Unfilter::undo(const Filter& filter, Bytes in, std::span<uint8_t> out) {
  switch (filter.id) {
    case Filter::kShuffle:
      unshuffle(in, filter.values[0], out.data());
      return in.size();
    case Filter::kNbit:
      return undo_nbit(filter, in, out);
    case Filter::kScaleOffset:
      return undo_scale_offset(filter, in, out);
    case Filter::kLzf:
      if (const auto size = lzf_decompress(in, out)) return *size;
      damaged("its LZF data is invalid");
    default:
      return Codecs::has(filter.id) ? codecs_.inflate(filter, in, out)
                                    : undo_foreign(filter, in, out);
  }
}

void Unfilter::run(std::span<const Filter> filters, uint32_t skipped, Bytes stored,
                   std::span<uint8_t> out) {
  std::array<const Filter*, 32> steps{};
  size_t count = 0, turn = 0;
  for (size_t i = 0; i < filters.size(); ++i) {
    const Filter& filter = filters[i];
    const bool idle =
        filter.id == Filter::kShuffle && (filter.values.empty() || filter.values[0] <= 1);
    if (!idle && (skipped >> i & 1) == 0) steps.at(count++) = &filter;
  }
  Bytes data = stored;
  while (count > 0) {
    const Filter& filter = *steps.at(--count);
    if (filter.id == Filter::kFletcher32) {
      data = verify_fletcher32(data);
      continue;
    }
    // Between two filters, the data may be a little larger than the chunk.
    const size_t room = count == 0 ? out.size() : out.size() + out.size() / 4 + 1024;
    const size_t size = filter.id == Filter::kShuffle ? data.size() : room;
    const bool last = count == 0 && size == out.size();
    const std::span to = last ? out : std::span(between_.at(turn++ % 2).reserve(size), size);
    data = to.first(undo(filter, data, to));
  }
  if (data.size() != out.size())
    damaged(cat("it holds ", with_commas(data.size()), " bytes, not ", with_commas(out.size())));
  if (data.data() != out.data()) std::ranges::copy(data, out.begin());
}

}  // namespace safeio::hdf5
