#include "sources/shards/column.h"

#include <algorithm>

#include "io/decimal.h"
#include "io/sniff.h"

namespace safeio::shards {
namespace {

bool is_label(const Wish& wish) { return wish.name == "label"; }

std::string show(DType dtype, const std::vector<int64_t>& shape) {
  std::string text = name_of(dtype);
  if (shape.empty()) return "one " + text;
  for (size_t i = 0; i < shape.size(); ++i)
    text += cat(i == 0 ? " of the shape (" : ", ", shape[i] < 0 ? "any" : cat(shape[i]));
  return text + ")";
}

bool looks_like_image(Bytes bytes) {
  const std::string_view start = as_text(bytes);
  const bool pnm = start.size() > 2 && start[0] == 'P' && start[1] >= '1' && start[1] <= '6' &&
                   (is_blank(start[2]) || start[2] == '\n');
  return pnm || identify(bytes) == Content::Image || (start.starts_with("BM") && !is_text(bytes));
}

/// Whether a cell of numbers has a field's type and shape.
bool fits(const Cell& cell, const Field& field) {
  if (cell.kind == Cell::Kind::String || cell.dtype != field.dtype) return false;
  if (field.shape.empty()) return cell.bytes.size() == field.dtype.size;
  const size_t free = field.varies() ? 1 : 0;
  return cell.shape.size() == field.shape.size() &&
         std::ranges::equal(std::span(cell.shape).subspan(free),
                            std::span(field.shape).subspan(free));
}

}  // namespace

const Part* Wish::find_in(const Record& record) const {
  for (const std::string& wanted : parts) {
    // Of a map's entries with one name, the last counts.
    const auto part = std::find_if(record.parts.rbegin(), record.parts.rend(),
                                   [&](const Part& other) { return other.name == wanted; });
    if (part != record.parts.rend()) return &*part;
  }
  return nullptr;
}

void Column::store(const Cell& cell, Value& value) const {
  const bool string = cell.kind == Cell::Kind::String;
  if (string && !strings && field.dtype == kInt64 && field.shape.empty()) {
    const std::optional<int64_t> number = ascii_number(cell.bytes);
    if (!number) {
      throw Error(ErrorKind::Schema, cat("holds no whole number, but ", describe(cell.bytes)),
                  "store the class as a number, or pass on_error=\"skip\" to the loader");
    }
    std::memcpy(value.into, &*number, sizeof *number);
    return;
  }
  const bool empty = !string && cell.bytes.empty();
  if (strings ? string || (empty && text) : fits(cell, field) || (empty && field.varies())) {
    if (field.varies()) {
      value.bytes = cell.bytes;
    } else {
      std::ranges::copy(cell.bytes, value.into);
    }
    return;
  }
  throw Error(
      ErrorKind::Schema,
      cat("holds ",
          string  ? "bytes"
          : empty ? "nothing"
                  : show(cell.dtype, cell.shape),
          ", but the first samples have ", strings ? "bytes" : show(field.dtype, field.shape)),
      !strings && !string && !field.varies() && cell.dtype == field.dtype
          ? cat("if its length varies, pass varying=[\"", field.name, "\"] to the source")
          : "store it alike in all samples, or pass on_error=\"skip\" to the loader");
}

ColumnSurvey::Look ColumnSurvey::look_of(Coding coding, const Cell& cell) const {
  if (cell.kind == Cell::Kind::Nothing) return Look::Nothing;
  if (cell.kind != Cell::Kind::String)
    return is_label(wish_) && cell.bytes.empty() && !wish_.varying ? Look::Nothing : Look::Numbers;
  if (coding == Coding::Image || (coding != Coding::Text && looks_like_image(cell.bytes)))
    return Look::Image;
  if (coding == Coding::Number || (is_label(wish_) && ascii_number(cell.bytes)))
    return Look::Number;
  return coding == Coding::Text || cell.bytes.empty() || is_text(cell.bytes) ? Look::Text
                                                                             : Look::Binary;
}

void ColumnSurvey::add(Coding coding, const Cell& cell) {
  settled_ = settled_ || coding == Coding::Image || coding == Coding::Number ||
             (coding == Coding::Text && !is_label(wish_));
  seen_.push_back({look_of(coding, cell), {cell.kind, cell.dtype, cell.shape}});
}

Field ColumnSurvey::field_of_numbers() const {
  // Samples of a rare type, or with other sides beyond the first, are the bad ones.
  const auto alike = [](const Seen& one, const Seen& other) {
    const auto &a = one.cell.shape, &b = other.cell.shape;
    return one.look == Look::Numbers && other.look == Look::Numbers &&
           one.cell.dtype == other.cell.dtype && a.size() == b.size() &&
           (a.empty() || std::equal(a.begin() + 1, a.end(), b.begin() + 1));
  };
  const Seen& usual = *std::ranges::max_element(seen_, {}, [&](const Seen& one) {
    return std::ranges::count_if(seen_, [&](const Seen& other) { return alike(one, other); });
  });
  Field field{wish_.name, usual.cell.dtype, usual.cell.shape};
  const auto differs = [&](const Seen& other) {
    return alike(usual, other) && other.cell.shape != field.shape;
  };
  if (field.shape.empty()) return field;
  if (wish_.varying || field.shape[0] == 0 || std::ranges::any_of(seen_, differs)) {
    field.shape[0] = Field::kVarying;
  } else if (usual.cell.kind == Cell::Kind::List && field.shape[0] == 1) {
    field.shape.clear();
  }
  return field;
}

Column ColumnSurvey::result(bool first) const {
  const auto count = [&](Look look) { return std::ranges::count(seen_, look, &Seen::look); };
  const auto images = count(Look::Image), numbers = count(Look::Number);
  const auto others = count(Look::Text) + count(Look::Binary);
  if (count(Look::Numbers) > images + numbers + others) return {wish_, field_of_numbers()};
  if (images + others == 0 ? numbers > 0 || is_label(wish_) : numbers > images + others)
    return {wish_, {wish_.name, kInt64, {}}};
  const bool image = first && (images > 0 || numbers + others == 0);
  const bool text = !image && others > 0 && images + count(Look::Binary) == 0;
  return {wish_, {wish_.name, kUInt8, {Field::kVarying}, image}, text, true};
}

}  // namespace safeio::shards
