#include "sources/kaldi/compressed.h"

#include <array>

// Which steps are taken in float and which in double decides the last bit, so none may be merged.

namespace safeio::kaldi {
namespace {

struct Span {
  float low, range;
};

template <class Code>
void decode_linear(const uint8_t* codes, Span span, size_t count, float* into) {
  const auto step = static_cast<float>(span.range * (1.0 / std::numeric_limits<Code>::max()));
  for (size_t i = 0; i < count; ++i)
    into[i] = span.low + static_cast<float>(load<Code>(codes + i * sizeof(Code))) * step;
}

/// Each column has four percentiles, and its codes lie on three straight pieces between them.
void decode_columns(const uint8_t* body, Span span, size_t rows, size_t cols, float* into) {
  constexpr std::array kFirstCodes{0, 64, 192};
  constexpr std::array kSlopes{1 / 64.0, 1 / 128.0, 1 / 63.0};
  std::array<float, 256> table{};
  for (size_t col = 0; col < cols; ++col) {
    std::array<float, 4> knots{};
    for (size_t i = 0; i < knots.size(); ++i) {
      const auto code = static_cast<float>(load<uint16_t>(body + 8 * col + 2 * i));
      knots[i] = span.low + span.range * (1.0F / 65535) * code;
    }
    const auto value = [&](size_t piece, int code) {
      const float rise =
          (knots[piece + 1] - knots[piece]) * static_cast<float>(code - kFirstCodes[piece]);
      return static_cast<float>(knots[piece] + rise * kSlopes[piece]);
    };
    const uint8_t* codes = body + 8 * cols + col * rows;
    if (rows < table.size() / 4) {
      for (size_t row = 0; row < rows; ++row) {
        const int code = codes[row];
        into[row * cols + col] = value(int{code > 64} + int{code > 192}, code);
      }
      continue;
    }
    for (int code = 0; code <= 64; ++code) table[code] = value(0, code);
    for (int code = 65; code <= 192; ++code) table[code] = value(1, code);
    for (int code = 193; code <= 255; ++code) table[code] = value(2, code);
    for (size_t row = 0; row < rows; ++row) into[row * cols + col] = table[codes[row]];
  }
}

}  // namespace

Form read_compressed(Cursor& cursor, Compression compression, Values* values) {
  const Span span{cursor.bare<float>(), cursor.bare<float>()};
  Form form{.matrix = true, .rows = cursor.bare<int32_t>(), .cols = cursor.bare<int32_t>()};
  if (form.rows < 0 || form.cols < 0)
    cursor.fail(cat("a compressed matrix claims ", form.rows, " rows of ", form.cols));
  if (form.cols == 0) {
    form.rows = 0;
    cursor.accept_bytes({"\0\0\0\0", 4});  // Kaldi writes an empty one with a longer header.
  }
  const uint64_t count = form.rows * form.cols;
  const uint64_t size = compression == Compression::ByColumn   ? count + 8 * form.cols
                        : compression == Compression::TwoBytes ? 2 * count
                                                               : count;
  if (values == nullptr) {
    cursor.skip(size);
    return form;
  }
  const uint8_t* body = cursor.take(size);
  cursor.check_size(count, sizeof(float));
  auto* into = values->allocate<float>(count);
  if (compression == Compression::ByColumn) decode_columns(body, span, form.rows, form.cols, into);
  if (compression == Compression::TwoBytes) decode_linear<uint16_t>(body, span, count, into);
  if (compression == Compression::OneByte) decode_linear<uint8_t>(body, span, count, into);
  return form;
}

}  // namespace safeio::kaldi
