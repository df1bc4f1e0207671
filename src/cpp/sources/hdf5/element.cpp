#include "sources/hdf5/element.h"

#include <array>
#include <utility>

#include "sources/hdf5/dataset.h"
#include "sources/hdf5/numbers.h"
#include "sources/hdf5/strided_copy.h"

namespace safeio::hdf5 {
namespace {

/// h5py and MATLAB store complex numbers as pairs.
bool is_complex(const Datatype& type) {
  if (type.kind != Datatype::Compound || type.inner.size() != 2) return false;
  Datatype real = type.inner[0];
  const Datatype& imaginary = type.inner[1];
  if (real.kind != Datatype::Float || real.size < 4 || real.offset != 0 || !native_of(real))
    return false;
  if (real.name != "r" && real.name != "real") return false;
  real.name = real.name == "r" ? "i" : "imag";
  real.offset = real.size;
  return real == imaginary;
}

/// MATLAB stores several things as integers that are no numbers.
std::string matlab_refusal(const Dataset& dataset) {
  const std::string kind = dataset.text_attribute("MATLAB_class");
  if (kind.empty()) return {};
  if (dataset.attributes.contains("MATLAB_empty")) return "an empty MATLAB array";
  if (kind == "char") return "MATLAB text";
  if (kind == "cell") return "a MATLAB cell array";
  return dataset.attributes.contains("MATLAB_object_decode") ? cat("a MATLAB ", kind, " object")
                                                             : "";
}

}  // namespace

void Element::take_number(const Datatype& type) {
  leaf = type;
  const std::optional<Native> native = native_of(type);
  if (!native) {
    refusal = cat("numbers of an unusual kind, with ", type.size, " bytes each");
    return;
  }
  dtype = stored_ = native->dtype;
  plain_ = native->plain;
}

bool Element::descend(const Datatype& type, std::string_view member) {
  const auto add_axes = [&](const Dims& sides, uint64_t item_bytes) {
    const Dims steps = steps_of(sides, item_bytes);
    leaves_.insert(leaves_.end(), sides.begin(), sides.end());
    steps_.insert(steps_.end(), steps.begin(), steps.end());
    cell = leaves_;
  };
  if (type.kind == Datatype::Array) {
    add_axes(type.sides, type.inner[0].size);
    return descend(type.inner[0], member);
  }
  if (type.kind == Datatype::Sequence) {
    if (varying || !cell.empty()) refusal = "several sequences in each element";
    varying = true;
    heap_id_at = std::exchange(offset_, 0);
    unit_bytes = type.inner[0].size;
    return descend(type.inner[0], member);
  }
  if (!member.empty()) {
    for (const Datatype& inner : type.inner) {
      if (type.kind != Datatype::Compound || !member.starts_with(inner.name)) continue;
      const std::string_view rest = member.substr(inner.name.size());
      if (!rest.empty() && rest[0] != '/') continue;
      Element deeper = *this;
      deeper.offset_ += inner.offset;
      if (!deeper.descend(inner, rest.substr(rest.empty() ? 0 : 1))) continue;
      *this = std::move(deeper);
      return true;
    }
    return false;
  }
  if (type.kind == Datatype::Integer || type.kind == Datatype::Float) {
    take_number(type);
  } else if (is_complex(type)) {
    add_axes({2}, type.inner[0].size);
    cell.pop_back();
    take_number(type.inner[0]);
    dtype = {'c', 2 * dtype.size};
  } else if (type.kind == Datatype::Text || type.kind == Datatype::VaryingText) {
    if (varying) refusal = "sequences of strings";
    text = true;
    leaf = type;
  } else if (type.kind == Datatype::Opaque) {
    add_axes({type.size}, 1);
    leaf = {.size = 1};
  } else {
    refusal = type.kind == Datatype::Compound    ? "compound records"
              : type.kind == Datatype::Reference ? "references to other objects"
                                                 : "times";
  }
  return true;
}

std::optional<Element> Element::of(const Datatype& type, std::string_view member) {
  Element element;
  element.unit_bytes = type.size;
  if (!element.descend(type, member)) return std::nullopt;
  if (element.leaves_.size() >= kMostAxes) element.refusal = "arrays with too many axes";
  return element;
}

std::optional<Element> Element::of(const Dataset& dataset, std::string_view member, bool unpack) {
  std::optional<Element> found = of(dataset.type, member);
  if (!found) return found;
  Element& element = *found;
  if (dataset.space.null) element.refusal = "no data";
  if (std::string what = matlab_refusal(dataset); !what.empty()) element.refusal = std::move(what);
  const bool real = dataset.type.kind == Datatype::Integer || dataset.type.kind == Datatype::Float;
  if (!unpack || !real || !element.refusal.empty() || element.dtype.kind == 'b') return found;
  std::optional<Packing> packing = packing_of(dataset, element.stored_, element.dtype);
  element.leaf.is_signed = element.stored_.kind == 'i';
  if (packing) element.cast(element.dtype);
  element.packing_ = std::move(packing);
  return found;
}

Element Element::raw(uint64_t bytes) { return *of({.size = bytes}); }

void Element::cast(DType to) {
  if (stored_ == kFloat16) {
    stored_ = kFloat32;
    plain_ = false;
  }
  dtype = to;
  if (!packing_) packing_.emplace();
}

void Element::finish(std::span<uint8_t> read) const {
  if (swapped()) swap_bytes(read, leaf.size);
}

void Element::gather(const uint8_t* stored, uint64_t count, uint8_t* into) const {
  std::array<Stride, kMostAxes> axes{};
  uint64_t step = leaf.size;
  for (size_t i = leaves_.size(); i-- > 0; step *= leaves_[i])
    axes.at(i + 1) = {leaves_[i], steps_[i], step};
  axes[0] = {count, unit_bytes, step};
  strided_copy(stored + offset_, into, std::span(axes).first(leaves_.size() + 1), leaf.size);
}

void Element::convert(const uint8_t* stored, uint64_t count, uint8_t* into, Scratch& spare) const {
  const uint64_t leaves = volume(leaves_, count), gathered = leaves * leaf.size;
  if (leaves == 0) return;
  if (plain_ && !packing_) {
    gather(stored, count, into);
    return finish({into, gathered});
  }
  uint8_t* memory = spare.reserve(gathered + leaves * stored_.size);
  const bool swap = plain_ && swapped();
  if (swap || !dense()) {
    gather(std::exchange(stored, memory), count, memory);
    if (swap) finish({memory, gathered});
  }
  if (!plain_) {
    uint8_t* native = packing_ ? memory + gathered : into;
    convert_numbers(leaf, std::exchange(stored, native), leaves, stored_, native);
  }
  if (packing_) packing_->undo(stored_, stored, leaves, dtype, into);
}

std::vector<std::string> members_of(const Datatype& type) {
  if (type.kind == Datatype::Array || type.kind == Datatype::Sequence)
    return members_of(type.inner[0]);
  std::vector<std::string> paths;
  if (type.kind != Datatype::Compound || is_complex(type)) return paths;
  for (const Datatype& member : type.inner) {
    const std::vector<std::string> inner = members_of(member);
    if (inner.empty() && !member.name.empty()) paths.push_back(member.name);
    for (const std::string& path : inner) paths.push_back(member.name + "/" + path);
  }
  return paths;
}

}  // namespace safeio::hdf5
