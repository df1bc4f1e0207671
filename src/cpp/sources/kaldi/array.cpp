#include "sources/kaldi/array.h"

#include <algorithm>
#include <utility>

#include "sources/kaldi/compressed.h"

namespace safeio::kaldi {
namespace {

/// Fewer values than this are quicker to copy than to read with a system call of their own.
constexpr uint64_t kWorthDeferring = 4096;

/// Collects values whose number is not known beforehand.
class Appender {
 public:
  Appender(const Cursor& cursor, Values* values) : cursor_(cursor), values_(values) {
    if (values_ != nullptr) values_->bytes = {};
  }

  template <class T>
  void add(T value) {
    if (values_ == nullptr) return;
    const size_t count = values_->bytes.size() / sizeof(T) + 1;
    if (count * sizeof(T) > values_->owned.size()) cursor_.check_size(count, sizeof(T));
    values_->allocate<T>(count)[count - 1] = value;
  }

 private:
  const Cursor& cursor_;
  Values* values_;
};

Form read_plain(Cursor& cursor, DType dtype, bool matrix, Values* values) {
  Form form{.dtype = dtype, .matrix = matrix};
  form.rows = cursor.count(matrix ? "a number of rows" : "a length");
  if (matrix) form.cols = cursor.count("a number of columns");
  if (form.cols == 0) form.rows = 0;
  const uint64_t count = form.rows * form.cols;
  if (values == nullptr) {
    cursor.skip(count, dtype.size);
  } else if (values->deferred != nullptr && dtype == values->dtype && count >= kWorthDeferring) {
    values->bytes = {};
    *values->deferred = cursor.defer(count, dtype.size);
  } else {
    values->bytes = {cursor.take(count, dtype.size), count * dtype.size};
  }
  return form;
}

Form read_text(Cursor& cursor, Values* values) {
  Form form{.dtype = values != nullptr ? values->dtype : kFloat32, .text = true, .cols = 0};
  Appender out(cursor, values);
  for (int64_t in_row = 0;;) {
    const char next = cursor.skip_space(false);
    if (next != '\n' && next != ';' && next != ']') {
      const double value = cursor.real();
      form.dtype == kFloat64 ? out.add(value) : out.add(static_cast<float>(value));
      if (++in_row <= form.cols || form.rows == 0) continue;
      cursor.fail(cat("expected ", form.cols, " values in a row, as in the first, but found more"));
    }
    cursor.mark();
    if (cursor.at_end()) cursor.fail_expected("more values or ']'");
    if (in_row > 0 && in_row < form.cols) {
      cursor.fail(
          cat("expected ", form.cols, " values in a row, as in the first, but found ", in_row));
    }
    cursor.skip(1);
    if (in_row > 0) {
      form.cols = std::exchange(in_row, 0);
      ++form.rows;
    }
    if (next == ']') break;
    form.matrix = true;
  }
  if (!form.matrix) form.rows = std::exchange(form.cols, 1);
  return form;
}

/// A count that text gives as `name=N`.
int32_t named_count(Cursor& cursor, std::string_view name, std::string_view what) {
  if (!cursor.binary()) {
    cursor.skip_space(true);
    cursor.mark();
    if (!cursor.accept_bytes(name)) cursor.fail_expected(name);
  }
  return cursor.count(what);
}

Form read_sparse(Cursor& cursor, Values* values) {
  Form form{.matrix = true, .rows = named_count(cursor, "rows=", "a number of rows"), .cols = 0};
  if (values != nullptr) values->bytes = {};
  for (int64_t row = 0; row < form.rows; ++row) {
    if (cursor.binary()) cursor.expect("SV");
    const int32_t dim = named_count(cursor, "dim=", "a row's size");
    if (row == 0) form.cols = dim;
    if (dim != form.cols) cursor.fail(cat("expected a row of ", form.cols, ", but found ", dim));
    float* dense = nullptr;
    if (values != nullptr) {
      cursor.check_size(form.rows * form.cols, sizeof(float));
      dense = values->allocate<float>((row + 1) * dim) + row * dim;
      std::fill_n(dense, dim, 0.0F);
    }
    if (!cursor.binary()) cursor.expect("[");
    int32_t left = cursor.binary() ? cursor.count("a number of values") : 0;
    while (cursor.binary() ? left-- > 0 : !cursor.accept("]")) {
      const int32_t index = cursor.count("an index");
      if (index >= dim) cursor.fail(cat("expected an index below ", dim, ", but found ", index));
      const auto value = static_cast<float>(cursor.real());
      if (dense != nullptr) dense[index] += value;
    }
  }
  if (form.cols == 0) form.rows = 0;
  return form;
}

}  // namespace

void Values::keep() {
  if (bytes.data() == owned.data()) return;
  const Bytes borrowed = bytes;
  std::ranges::copy(borrowed, allocate<uint8_t>(borrowed.size()));
}

Form read_array(Cursor& cursor, Values* values) {
  if (!cursor.binary()) {
    if (cursor.skip_space(true) == 'r') return read_sparse(cursor, values);
    cursor.mark();
    if (!cursor.accept_bytes("[")) cursor.fail_expected("'[' and a matrix or a vector");
    return read_text(cursor, values);
  }
  const std::string type = cursor.token("the type of a matrix or a vector");
  if (type == "FM" || type == "FV") return read_plain(cursor, kFloat32, type == "FM", values);
  if (type == "DM" || type == "DV") return read_plain(cursor, kFloat64, type == "DM", values);
  if (type == "CM") return read_compressed(cursor, Compression::ByColumn, values);
  if (type == "CM2") return read_compressed(cursor, Compression::TwoBytes, values);
  if (type == "CM3") return read_compressed(cursor, Compression::OneByte, values);
  if (type == "SM") return read_sparse(cursor, values);
  cursor.fail_expected("a matrix, a vector or an nnet3 example");
}

Form read_integers(Cursor& cursor, Values* values) {
  Form form{.dtype = kInt32};
  Appender out(cursor, values);
  if (cursor.binary()) {
    form.rows = cursor.count("a length");
    for (int64_t i = 0; i < form.rows; ++i) out.add(cursor.integer("an integer"));
    if (cursor.peek(1) == "\x04")
      cursor.fail("this holds nested lists, such as posteriors, and not a vector");
    return form;
  }
  for (; cursor.skip_space(false) != '\n'; ++form.rows)
    out.add(cursor.integer("an integer or '['"));
  // With no bracket, only the line break shows that the vector is whole.
  cursor.mark();
  if (cursor.at_end()) cursor.fail_expected("a line break after the integers");
  return form;
}

}  // namespace safeio::kaldi
