#include "sources/hdf5/format/datatype.h"

#include <algorithm>

namespace safeio::hdf5 {
namespace {

enum Class {
  kInteger,
  kFloat,
  kTime,
  kText,
  kBits,
  kOpaque,
  kCompound,
  kReference,
  kEnum,
  kVarying,
  kArray,
  kComplex
};

Datatype parse(Cursor& at, int depth);

std::string name_of(Cursor& at, unsigned version) {
  const std::string_view name = at.text();
  if (version < 3) at.skip(padded(name.size() + 1) - name.size() - 1);
  return std::string(name);
}

void parse_number(Cursor& at, uint64_t flags, Datatype& type) {
  type.big_endian = (flags & 1) != 0;
  type.first_bit = at.number(2);
  type.bit_count = at.number(2);
  at.require(type.bit_count > 0 && type.first_bit + type.bit_count <= 8 * type.size,
             "a number's bits lie outside it");
}

void parse_float(Cursor& at, uint64_t flags, Datatype& type) {
  parse_number(at, flags, type);
  type.bits = {static_cast<uint8_t>(flags >> 8),
               at.byte(),
               at.byte(),
               at.byte(),
               at.byte(),
               static_cast<uint32_t>(at.number(4)),
               (flags >> 4 & 3) == 2,
               (flags & 0x41) == 0x41};
  const Datatype::FloatBits& bits = type.bits;
  const auto apart = [](uint32_t start, uint32_t count, uint32_t other, uint32_t other_count) {
    return start + count <= other || other + other_count <= start;
  };
  const uint64_t end = std::max(
      {bits.sign + 1, bits.exponent + bits.exponent_count, bits.mantissa + bits.mantissa_count});
  at.require(end <= 8 * type.size && bits.exponent_count > 0 && bits.exponent_count < 32 &&
                 bits.mantissa_count > 0 && bits.bias >> bits.exponent_count == 0 &&
                 apart(bits.sign, 1, bits.exponent, bits.exponent_count) &&
                 apart(bits.sign, 1, bits.mantissa, bits.mantissa_count) &&
                 apart(bits.exponent, bits.exponent_count, bits.mantissa, bits.mantissa_count),
             "the parts of a floating-point number do not fit together");
}

Datatype array_of(Datatype item, Dims sides, const Cursor& at) {
  Datatype type{
      .kind = Datatype::Array, .size = volume(sides, item.size), .sides = std::move(sides)};
  at.require(type.size > 0 && type.size >> 32 == 0, "an array in it has an absurd size");
  type.inner.push_back(std::move(item));
  return type;
}

Datatype parse_member(Cursor& at, unsigned version, uint64_t size, int depth) {
  std::string name = name_of(at, version);
  const uint64_t offset = at.number(version < 3 ? 4 : width_for(size));
  Dims sides;
  if (version == 1) {
    const size_t rank = at.byte();
    at.require(rank <= 4, "a member has too many axes");
    at.skip(11);
    for (int i = 0; i < 4; ++i) sides.push_back(at.number(4));
    sides.erase(sides.begin() + static_cast<ptrdiff_t>(rank), sides.end());
  }
  Datatype member = parse(at, depth);
  if (!sides.empty()) member = array_of(std::move(member), std::move(sides), at);
  at.require(offset + member.size <= size, "a member lies outside its record");
  member.name = std::move(name);
  member.offset = offset;
  return member;
}

Datatype parse_enumeration(Cursor& at, unsigned version, uint64_t count, int depth) {
  Datatype type = parse(at, depth);
  std::string names;
  for (uint64_t i = 0; i < count; ++i) names += name_of(at, version) + ' ';
  at.skip(count * type.size);
  type.boolean = type.kind == Datatype::Integer && type.size == 1 && names == "FALSE TRUE ";
  return type;
}

Datatype parse_array(Cursor& at, unsigned version, int depth) {
  Dims sides(at.byte());
  if (version < 3) at.skip(3);
  for (uint64_t& side : sides) side = at.number(4);
  if (version < 3) at.skip(4 * sides.size());
  return array_of(parse(at, depth), std::move(sides), at);
}

Datatype complex_of(const Datatype& part) {
  Datatype type{.kind = Datatype::Compound, .size = 2 * part.size, .inner = {part, part}};
  type.inner[0].name = "r";
  type.inner[1].name = "i";
  type.inner[1].offset = part.size;
  return type;
}

Datatype parse(Cursor& at, int depth) {
  at.require(++depth <= 64, "it nests too deeply");
  const unsigned first = at.byte(), version = first >> 4;
  const uint64_t flags = at.number(3), size = at.number(4);
  at.require(version >= 1 && version <= 5, "it has an unknown version");
  at.require(size > 0, "its size is 0");
  Datatype type{.size = size};
  switch (first & 15) {
    case kInteger:
      type.is_signed = (flags & 8) != 0;
      [[fallthrough]];
    case kBits:
      type.kind = Datatype::Integer;
      parse_number(at, flags, type);
      break;
    case kFloat:
      type.kind = Datatype::Float;
      parse_float(at, flags, type);
      break;
    case kTime:
      type.kind = Datatype::Time;
      at.skip(2);
      break;
    case kText:
      type.kind = Datatype::Text;
      type.terminated = (flags & 15) == 0;
      type.space_padded = (flags & 15) == 2;
      break;
    case kOpaque:
      at.skip(flags & 0xff);
      break;
    case kCompound:
      type.kind = Datatype::Compound;
      for (uint64_t i = 0; i < (flags & 0xffff); ++i)
        type.inner.push_back(parse_member(at, version, size, depth));
      break;
    case kReference:
      type.kind = Datatype::Reference;
      break;
    case kEnum:
      type = parse_enumeration(at, version, flags & 0xffff, depth);
      break;
    case kVarying:
      at.require((flags & 15) <= 1, "it is of an unknown class");
      type.kind = (flags & 15) == 1 ? Datatype::VaryingText : Datatype::Sequence;
      type.inner.push_back(parse(at, depth));
      // A named type may have the size that it had in memory.
      type.size = 8 + at.widths().address;
      at.require(type.size == size || size == 8 || size == 16, "its size does not fit its parts");
      return type;
    case kArray:
      type = parse_array(at, version, depth);
      break;
    case kComplex: {
      const Datatype part = parse(at, depth);
      at.require(part.kind == Datatype::Float && flags == 1, "it is of an unknown class");
      type = complex_of(part);
      break;
    }
    default:
      at.require(false, "it is of an unknown class");
  }
  at.require(type.size == size, "its size does not fit its parts");
  return type;
}

}  // namespace

Datatype parse_datatype(Bytes message, Widths widths) {
  Cursor at(message, widths, "description of a type");
  return parse(at, 0);
}

}  // namespace safeio::hdf5
