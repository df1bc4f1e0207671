#include "sources/shards/cell.h"

#include "io/decimal.h"
#include "io/npy.h"
#include "io/protobuf.h"
#include "io/text.h"

namespace safeio::shards {
namespace {

void set_list(DType dtype, Bytes values, Cell& cell) {
  cell.kind = Cell::Kind::List;
  cell.dtype = dtype;
  cell.shape.assign(1, static_cast<int64_t>(values.size() / dtype.size));
  cell.bytes = values;
}

void append(int64_t number, std::vector<uint8_t>& to) {
  to.resize(to.size() + sizeof number);
  std::memcpy(&to[to.size() - sizeof number], &number, sizeof number);
}

/// Each kind of list has its values in field 1.
template <class Visit>
void each_value(Bytes list, const Visit& visit) {
  try {
    for (protobuf::Message message(list); const auto entry = message.next();) {
      if (entry->number == 1) visit(*entry);
    }
  } catch (Error& error) {
    error.cause = "is damaged: " + error.cause;
    throw;
  }
}

}  // namespace

std::optional<int64_t> ascii_number(Bytes text) {
  std::string_view digits = unmarked(as_text(text));
  digits = digits.substr(0, digits.find_last_not_of(" \t\r\n") + 1);
  digits.remove_prefix(std::min(digits.find_first_not_of(" \t\r\n"), digits.size()));
  if (digits.size() > 1 && digits[0] == '+' && is_digit(digits[1])) digits.remove_prefix(1);
  int64_t number = 0;
  return parse_integer(digits, number) ? std::optional(number) : std::nullopt;
}

void read_cell(Coding coding, Bytes stored, std::vector<uint8_t>& scratch, Cell& cell) {
  scratch.clear();
  cell.kind = Cell::Kind::String;
  cell.dtype = kUInt8;
  cell.shape.clear();
  cell.bytes = stored;
  switch (coding) {
    case Coding::Unknown:
    case Coding::Image:
    case Coding::Text:
    case Coding::Number:
      return;
    case Coding::NoList:
      cell.kind = Cell::Kind::Nothing;
      return;
    case Coding::Npy: {
      NpyArray array = parse_npy(stored, scratch);
      cell = {Cell::Kind::Array, array.dtype, std::move(array.shape), array.values};
      return;
    }
    case Coding::BytesList: {
      size_t count = 0;
      each_value(stored, [&](const protobuf::Entry& entry) {
        cell.bytes = entry.bytes();
        ++count;
      });
      if (count == 0) cell = {};
      if (count < 2) return;
      throw Error(ErrorKind::Schema, cat("has ", with_commas(count), " strings, and not one"),
                  "leave it out of fields=");
    }
    case Coding::FloatList:
      each_value(stored, [&](const protobuf::Entry& entry) {
        const Bytes values = entry.reals<float>();
        scratch.insert(scratch.end(), values.begin(), values.end());
      });
      return set_list(kFloat32, scratch, cell);
    case Coding::Int64List:
      each_value(stored, [&](const protobuf::Entry& entry) {
        entry.each_integer([&](int64_t number) { append(number, scratch); });
      });
      return set_list(kInt64, scratch, cell);
  }
}

}  // namespace safeio::shards
