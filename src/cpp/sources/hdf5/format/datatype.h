#pragma once

#include <string>
#include <vector>

#include "sources/hdf5/format/box.h"
#include "sources/hdf5/format/cursor.h"

namespace safeio::hdf5 {

/// A stored type. Every part of it lies within its `size`.
struct Datatype {
  enum Kind {
    Integer,
    Float,
    Text,
    VaryingText,
    Sequence,
    Array,
    Compound,
    Opaque,
    Reference,
    Time
  };

  /// Where the parts of a floating-point number are.
  struct FloatBits {
    uint32_t sign = 0, exponent = 0, exponent_count = 0, mantissa = 0, mantissa_count = 0, bias = 0;
    bool implied_one = true, vax = false;

    bool operator==(const FloatBits&) const = default;
  };

  Kind kind = Opaque;
  uint64_t size = 0;
  bool big_endian = false, is_signed = false;
  bool boolean = false;       ///< An enumeration of FALSE and TRUE, as h5py writes bool.
  bool space_padded = false;  ///< Of Text. Otherwise it is padded with zeros.
  bool terminated = false;    ///< Of Text: it ends at its first zero.
  uint32_t first_bit = 0, bit_count = 0;
  FloatBits bits;
  Dims sides;                   ///< Of an Array.
  std::vector<Datatype> inner;  ///< A Compound's members, or the item of an Array or a Sequence.
  std::string name;             ///< As a member.
  uint64_t offset = 0;          ///< As a member.

  bool operator==(const Datatype&) const = default;
};

Datatype parse_datatype(Bytes message, Widths widths);

}  // namespace safeio::hdf5
