#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/hdf5/format/datatype.h"
#include "sources/hdf5/packing.h"

namespace safeio::hdf5 {

/// What a field takes from each element of a dataset, in NumPy's terms.
class Element {
 public:
  Element() = default;
  /// `member` is the path to a member of a compound type, or empty. Nothing if there is none such.
  static std::optional<Element> of(const Datatype& type, std::string_view member = {});
  /// With the marks of MATLAB and, if `unpack`, those of netCDF.
  static std::optional<Element> of(const Dataset& dataset, std::string_view member, bool unpack);
  /// The stored bytes themselves.
  static Element raw(uint64_t bytes);

  /// Makes real numbers come as float32 or float64.
  void cast(DType to);

  /// Of an element, or of one item of a sequence, as it is delivered. Text counts as it is stored.
  [[nodiscard]] uint64_t bytes() const { return text ? unit_bytes : volume(cell, dtype.size); }
  /// Whether the stored bytes need only `finish`.
  [[nodiscard]] bool in_place() const { return plain_ && dense() && !packing_; }
  [[nodiscard]] bool swapped() const { return leaf.big_endian && leaf.size > 1; }
  [[nodiscard]] bool packed() const { return packing_.has_value(); }

  void finish(std::span<uint8_t> read) const;
  /// Turns `count` stored units into what is delivered.
  void convert(const uint8_t* stored, uint64_t count, uint8_t* into, Scratch& spare) const;
  /// Copies the leaves of `count` units side by side.
  void gather(const uint8_t* stored, uint64_t count, uint8_t* into) const;

  DType dtype;
  Dims cell;             ///< The axes of an element that is itself an array.
  bool varying = false;  ///< Each element is a sequence of any length.
  bool text = false;     ///< The leaves are strings.
  std::string refusal;   ///< If it cannot be delivered, what it is, such as "compound records".

  Datatype leaf;            ///< The number or the string.
  uint64_t unit_bytes = 0;  ///< Of a stored element or, if `varying`, of an item of its sequence.
  uint64_t heap_id_at = 0;  ///< If `varying`: where in an element its sequence is named.

 private:
  bool descend(const Datatype& type, std::string_view member);
  void take_number(const Datatype& type);
  [[nodiscard]] bool dense() const { return volume(leaves_, leaf.size) == unit_bytes; }

  uint64_t offset_ = 0;  ///< Of the first leaf in a unit.
  Dims leaves_, steps_;  ///< `cell`, with an axis for the two parts of a complex number.
  DType stored_;         ///< Of a leaf, once it is native.
  bool plain_ = true;
  std::optional<Packing> packing_;
};

/// The paths of the members of a compound type that are not compound themselves.
std::vector<std::string> members_of(const Datatype& type);

}  // namespace safeio::hdf5
