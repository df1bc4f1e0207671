#include "sources/hdf5/filters/bit_packing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

namespace safeio::hdf5 {
namespace {

void require(bool sound) {
  if (!sound) throw Error(ErrorKind::Format, "its packed bits do not fit their description");
}

size_t copied(Bytes in, std::span<uint8_t> out) {
  require(in.size() <= out.size());
  std::ranges::copy(in, out.begin());
  return in.size();
}

/// Gives the high bits of each byte first.
class Bits {
 public:
  explicit Bits(Bytes bytes) : bytes_(bytes) {}

  uint64_t take(unsigned count) {
    if (count > 32) {
      const uint64_t high = take(count - 32);
      return high << 32 | take(32);
    }
    for (; held_ < count; held_ += 8) {
      require(next_ < bytes_.size());
      word_ = word_ << 8 | bytes_[next_++];
    }
    held_ -= count;
    return word_ >> held_ & ((uint64_t{1} << count) - 1);
  }

 private:
  Bytes bytes_;
  size_t next_ = 0;
  uint64_t word_ = 0;
  unsigned held_ = 0;
};

/// Walks n-bit's description of a type, and unpacks one value of it.
class NbitValue {
 public:
  NbitValue(std::span<const unsigned> description, Bits& bits) : rest_(description), bits_(bits) {}

  /// Returns its size.
  size_t unpack(std::span<uint8_t> out, int depth = 0) {
    enum { kNumber = 1, kArray, kCompound, kOther };
    const uint64_t kind = next(), size = next();
    require(size > 0 && size <= out.size() && depth < 64 && kind >= kNumber && kind <= kOther);
    out = out.first(size);
    if (kind == kNumber) {
      number(out);
    } else if (kind == kArray) {
      for (const auto item = rest_; !out.empty();) {
        rest_ = item;
        out = out.subspan(unpack(out, depth + 1));
      }
    } else if (kind == kCompound) {
      uint64_t members = next();
      for (require(members > 0); members > 0; --members)
        unpack(out.subspan(std::min(next(), size)), depth + 1);
    } else {
      for (uint8_t& byte : out) byte = bits_.take(8);
    }
    return size;
  }

 private:
  uint64_t next() {
    require(!rest_.empty());
    return std::exchange(rest_, rest_.subspan(1))[0];
  }

  void number(std::span<uint8_t> out) {
    const uint64_t big_endian = next(), count = next(), first = next();
    require(count > 0 && first + count <= 8 * out.size());
    for (uint64_t end = first + count; end > first;) {
      const uint64_t byte = (end - 1) / 8, start = std::max(first, 8 * byte);
      out[big_endian != 0 ? out.size() - 1 - byte : byte] = bits_.take(end - start) << start % 8;
      end = start;
    }
  }

  std::span<const unsigned> rest_;
  Bits& bits_;
};

template <class Float, class Whole>
uint64_t scaled(uint64_t packed, uint64_t least, Float divisor) {
  const Float value = static_cast<Float>(static_cast<std::make_signed_t<Whole>>(packed)) / divisor +
                      std::bit_cast<Float>(static_cast<Whole>(least));
  return std::bit_cast<Whole>(value);
}

}  // namespace

size_t undo_nbit(const Filter& filter, Bytes in, std::span<uint8_t> out) {
  const std::span values = filter.values;
  require(values.size() >= 3);
  if (values[1] != 0) return copied(in, out);
  require(values.size() >= 5 && times(values[2], values[4]) <= out.size());
  std::ranges::fill(out, 0);
  Bits bits(in);
  size_t done = 0;
  for (unsigned i = 0; i < values[2]; ++i)
    done += NbitValue(values.subspan(3), bits).unpack(out.subspan(done));
  return done;
}

size_t undo_scale_offset(const Filter& filter, Bytes in, std::span<uint8_t> out) {
  enum { kMethod, kFactor, kCount, kIsFloat, kSize, kSigned, kBigEndian, kHasFill, kFill };
  constexpr size_t kHeader = 21;
  const std::vector<unsigned>& values = filter.values;
  require(values.size() >= kFill + 2);
  const size_t size = values[kSize], count = values[kCount];
  const bool floats = values[kIsFloat] != 0;
  const auto factor = static_cast<int>(values[kFactor]);
  require(std::has_single_bit(size) && size <= 8 && count * size <= out.size());
  require(!floats || (size >= 4 && values[kMethod] == 0));
  if (!floats && values[kFactor] == 8 * size) return copied(in, out);
  require(in.size() >= kHeader && load<uint32_t>(in.data()) <= 8 * size);
  const auto width = load<uint32_t>(in.data());
  const uint64_t least = Cursor(in.subspan(5), {}, "chunk").number(std::min<size_t>(in[4], 8));
  const uint64_t fill = values[kFill] | uint64_t{values[kFill + 1]} << 32;
  const float single_divisor = std::pow(10.0F, static_cast<float>(factor));
  const double double_divisor = std::pow(10.0, factor);
  in = in.subspan(kHeader);
  const bool packed = width < 8 * size;
  if (!packed) require(copied(in.first(std::min(in.size(), count * size)), out) == count * size);
  Bits bits(in);
  for (size_t i = 0; i < count; ++i) {
    const std::span element = out.subspan(i * size, size);
    if (packed) {
      uint64_t value = bits.take(width);
      if (values[kHasFill] == 1 && value == (uint64_t{1} << width) - 1) {
        value = fill;
      } else if (floats) {
        value = size == 4 ? scaled<float, uint32_t>(value, least, single_divisor)
                          : scaled<double, uint64_t>(value, least, double_divisor);
      } else {
        value += least;
      }
      for (size_t byte = 0; byte < size; ++byte) element[byte] = value >> 8 * byte;
    }
    if (values[kBigEndian] != 0) std::ranges::reverse(element);
  }
  return count * size;
}

}  // namespace safeio::hdf5
