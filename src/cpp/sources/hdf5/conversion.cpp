#include "sources/hdf5/conversion.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "image/values.h"
#include "sources/hdf5/numbers.h"

namespace safeio::hdf5 {
namespace {

std::optional<Native> as_number(const Datatype& type) {
  const bool number = type.kind == Datatype::Integer || type.kind == Datatype::Float;
  return number ? native_of(type) : std::nullopt;
}

const Datatype* member_of(const Datatype& record, const std::string& name) {
  const auto found = std::ranges::find(record.inner, name, &Datatype::name);
  return found == record.inner.end() ? nullptr : &*found;
}

bool is_same(Datatype from, const Datatype& to) {
  from.name = to.name;
  from.offset = to.offset;
  return from == to;
}

}  // namespace

bool converts(const Datatype& from, const Datatype& to) {
  if (is_same(from, to)) return true;
  if (const std::optional<Native> wanted = as_number(to)) return wanted->plain && as_number(from);
  if (from.kind != to.kind) return false;
  if (to.kind == Datatype::Array)
    return from.sides == to.sides && converts(from.inner[0], to.inner[0]);
  return to.kind == Datatype::Compound && std::ranges::all_of(to.inner, [&](const auto& member) {
           const Datatype* stored = member_of(from, member.name);
           return stored != nullptr && converts(*stored, member);
         });
}

void convert_elements(const Datatype& from, const uint8_t* stored, uint64_t count,
                      const Datatype& to, uint8_t* into) {
  if (is_same(from, to)) {
    std::memcpy(into, stored, count * to.size);
  } else if (const std::optional<Native> wanted = as_number(to)) {
    if (wanted->dtype == kFloat16) {
      std::vector<float> singles(count);
      convert_numbers(from, stored, count, kFloat32, reinterpret_cast<uint8_t*>(singles.data()));
      store_values(singles.data(), count, kFloat16, into);
    } else {
      convert_numbers(from, stored, count, wanted->dtype, into);
    }
    if (to.big_endian) swap_bytes({into, count * to.size}, to.size);
  } else if (to.kind == Datatype::Array) {
    convert_elements(from.inner[0], stored, volume(to.sides, count), to.inner[0], into);
  } else {
    for (const Datatype& member : to.inner) {
      const Datatype& source = *member_of(from, member.name);
      for (uint64_t i = 0; i < count; ++i) {
        convert_elements(source, stored + i * from.size + source.offset, 1, member,
                         into + i * to.size + member.offset);
      }
    }
  }
}

}  // namespace safeio::hdf5
