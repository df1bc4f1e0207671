#include "sources/lmdb/messages.h"

#include <algorithm>

#include "io/protobuf.h"
#include "io/sniff.h"

namespace safeio::lmdb {
namespace {

using protobuf::Message;

enum DatumField : uint8_t { kChannels = 1, kHeight, kWidth, kData, kLabel, kFloatData, kEncoded };
enum BlobField : uint8_t { kLastSide = 4, kBlobData = 5, kShape = 7, kDoubleData = 8 };

int64_t int32_of(const protobuf::Entry& entry) { return static_cast<int32_t>(entry.integer()); }

/// Throws unless there are `count` values, and some.
void require_fit(std::span<const int64_t> shape, uint64_t count, std::string_view holder,
                 std::string_view values) {
  uint64_t product = 1;
  bool fits = !shape.empty();
  std::string sides;
  for (const int64_t side : shape) {
    fits = fits && side > 0 && !__builtin_mul_overflow(product, side, &product);
    sides += cat(sides.empty() ? "" : " x ", side);
  }
  if (fits && product == count) return;
  throw Error(ErrorKind::Format, cat("the ", holder, " has ", with_commas(count), " ", values,
                                     ", but its shape is ", shape.empty() ? "missing" : sides));
}

}  // namespace

Datum::Datum(Bytes message) : message_(message) {
  bool encoded = false;
  try {
    for (Message fields(message); const auto entry = fields.next();) {
      if (entry->number <= kWidth) shape[entry->number - kChannels] = int32_of(*entry);
      if (entry->number == kData) data = entry->bytes();
      if (entry->number == kFloatData) floats += entry->reals<float>().size() / sizeof(float);
      if (entry->number == kEncoded) encoded = entry->integer() != 0;
    }
    label = label_among(message);
  } catch (Error& error) {
    if (error.kind == ErrorKind::Format)
      error.cause = cat("expected a Caffe Datum, but found ", describe(message), "; ", error.cause);
    throw;
  }
  // Some writers leave the flag out.
  if (encoded || (shape == std::array<int64_t, 3>{} && identify(data) == Content::Image)) {
    holding = Holding::Encoded;
  } else if (!data.empty()) {
    require_fit(shape, data.size(), "Datum", "bytes of data");
  } else if (floats > 0) {
    holding = Holding::Floats;
    require_fit(shape, floats, "Datum", "numbers in float_data");
  } else {
    throw Error(ErrorKind::Format, "the Datum has neither data nor float_data");
  }
}

void Datum::copy_floats(uint8_t* into) const {
  for (Message fields(message_); const auto entry = fields.next();) {
    if (entry->number == kFloatData) into = std::ranges::copy(entry->reals<float>(), into).out;
  }
}

std::optional<uint64_t> end_of_data(Bytes start) {
  constexpr size_t kLongestField = 11;
  for (Bytes rest = start; rest.size() >= kLongestField;) {
    const uint8_t number = rest[0] >> 3;
    const auto wire = static_cast<protobuf::Wire>(rest[0] & 7);
    if (number > kData ||
        wire != (number == kData ? protobuf::Wire::Delimited : protobuf::Wire::Varint))
      break;
    rest = rest.subspan(1);
    const uint64_t value = protobuf::take_varint(rest);
    if (number == kData && value <= UINT32_MAX) return start.size() - rest.size() + value;
  }
  return std::nullopt;
}

int64_t label_among(Bytes fields) {
  std::optional<int64_t> label;
  for (Message message(fields); const auto entry = message.next();) {
    if (entry->number != kLabel) continue;
    if (label || entry->wire != protobuf::Wire::Varint) {
      throw Error(ErrorKind::Schema, "the Datum's label is not one whole number",
                  "it is damaged, or from a fork of Caffe; safeio.DatasetSource takes your own "
                  "code for those");
    }
    label = int32_of(*entry);
  }
  return label.value_or(0);
}

Blob parse_blob(Bytes message) {
  constexpr size_t kMostAxes = 32;
  Blob blob;
  std::vector<int64_t> four_sides;
  std::vector<float> doubles;
  const auto add_side = [&](int64_t side) {
    if (blob.shape.size() == kMostAxes) protobuf::refuse("the shape has too many axes");
    blob.shape.push_back(side);
  };
  const auto append = []<class T>(Bytes stored, T /*type*/, std::vector<float>& to) {
    for (size_t at = 0; at < stored.size(); at += sizeof(T))
      to.push_back(static_cast<float>(load<T>(&stored[at])));
  };
  try {
    for (Message fields(message); const auto entry = fields.next();) {
      if (entry->number <= kLastSide) {
        four_sides.resize(kLastSide, 1);
        four_sides[entry->number - 1] = int32_of(*entry);
      }
      if (entry->number == kBlobData) append(entry->reals<float>(), float{}, blob.values);
      if (entry->number == kDoubleData) append(entry->reals<double>(), double{}, doubles);
      if (entry->number != kShape) continue;
      for (Message shape(entry->bytes()); const auto sides = shape.next();) {
        if (sides->number == 1) sides->each_integer(add_side);
      }
    }
  } catch (Error& error) {
    error.cause =
        cat("expected a Caffe BlobProto, but found ", describe(message), "; ", error.cause);
    throw;
  }
  if (!four_sides.empty()) blob.shape = std::move(four_sides);
  if (!doubles.empty()) blob.values = std::move(doubles);
  require_fit(blob.shape, blob.values.size(), "blob", "numbers");
  return blob;
}

}  // namespace safeio::lmdb
