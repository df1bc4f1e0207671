#pragma once

// Protocol Buffers' wire format, for the few messages that data sets are stored in. Nothing is
// copied, and nothing recurses. Bytes that don't parse are a Format error.

#include <optional>

#include "base/bytes.h"
#include "errors/error.h"

namespace safeio::protobuf {

enum class Wire : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

[[noreturn]] inline void refuse(std::string_view why) {
  throw Error(ErrorKind::Format, cat("this is no valid protocol buffer: ", why));
}

/// Takes a number of seven bits a byte from the front of `rest`.
inline uint64_t take_varint(Bytes& rest) {
  constexpr size_t kLongest = 10;
  uint64_t value = 0;
  for (size_t i = 0; i < rest.size() && i < kLongest; ++i) {
    value |= uint64_t{rest[i] & 0x7FU} << (7 * i);
    if (rest[i] < 0x80) {
      rest = rest.subspan(i + 1);
      return value;
    }
  }
  refuse("a number has no end");
}

/// One occurrence of a field. Each accessor refuses a field that is stored in another way.
struct Entry {
  uint32_t number = 0;
  Wire wire = Wire::Varint;
  Bytes stored;  ///< The value alone, without its tag or length.

  /// An int32, an int64, a bool or an enum.
  [[nodiscard]] int64_t integer() const {
    Bytes rest = stored_as(Wire::Varint);
    return static_cast<int64_t>(take_varint(rest));
  }

  /// Bytes, a string or a message.
  [[nodiscard]] Bytes bytes() const { return stored_as(Wire::Delimited); }

  /// Calls `visit` with each int64_t of a repeated field, packed or not.
  template <class Visit>
  void each_integer(Visit&& visit) const {
    Bytes rest = wire == Wire::Delimited ? stored : stored_as(Wire::Varint);
    while (!rest.empty()) visit(static_cast<int64_t>(take_varint(rest)));
  }

  /// The values of a repeated float or double, packed or not. They are not aligned.
  template <class T>
  [[nodiscard]] Bytes reals() const {
    if (wire != Wire::Delimited) return stored_as(sizeof(T) == 4 ? Wire::Fixed32 : Wire::Fixed64);
    if (stored.size() % sizeof(T) != 0) refuse(cat("field ", number, " ends within a number"));
    return stored;
  }

 private:
  [[nodiscard]] Bytes stored_as(Wire expected) const {
    if (wire != expected) refuse(cat("field ", number, " has the wrong type"));
    return stored;
  }
};

/// Walks a message's fields in the order in which they are stored:
///
///     for (Message message(bytes); const auto entry = message.next();) ...
class Message {
 public:
  explicit Message(Bytes bytes) : rest_(bytes) {}

  std::optional<Entry> next() {
    constexpr uint64_t kLargestNumber = (1 << 29) - 1;
    if (rest_.empty()) return std::nullopt;
    const uint64_t tag = take_varint(rest_), number = tag >> 3;
    if (number == 0 || number > kLargestNumber) refuse(cat("a field has the number ", number));
    const auto wire = static_cast<Wire>(tag & 7);
    const uint64_t size = size_of(wire);
    if (size > rest_.size()) refuse(cat("field ", number, " runs past the end"));
    const Entry entry{static_cast<uint32_t>(number), wire, rest_.first(size)};
    rest_ = rest_.subspan(size);
    return entry;
  }

 private:
  /// Of the value that comes next. A stated length is taken off.
  uint64_t size_of(Wire wire) {
    switch (wire) {
      case Wire::Varint: {
        Bytes after = rest_;
        take_varint(after);
        return rest_.size() - after.size();
      }
      case Wire::Fixed64:
        return 8;
      case Wire::Delimited:
        return take_varint(rest_);
      case Wire::Fixed32:
        return 4;
    }
    refuse("a field has an unknown type");
  }

  Bytes rest_;
};

}  // namespace safeio::protobuf
