#include "sources/ctf/parser.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "errors/excerpt.h"
#include "io/text.h"

namespace safeio::ctf {
namespace {

constexpr const char* kCutHint = "the file seems to be cut off here; copy or write it again";

/// Reads a number that stands alone and fits `Real`, and returns its end, or null.
template <class Real>
[[gnu::always_inline]] inline const char* parse_value(const char* at, const char* end, Real& into) {
  double value = 0;
  at = parse_decimal(at, end, value);
  into = static_cast<Real>(value);
  return at != nullptr && (at == end || is_blank(*at)) && std::isfinite(into) ? at : nullptr;
}

/// Moves `at` to the next word, and tells whether there is one.
bool find_word(const char*& at, const char* end) {
  while (at != end && is_blank(*at)) ++at;
  return at != end;
}

std::string number_hint(std::string_view word) {
  const auto has = [&](char c) { return word.find(c) != std::string_view::npos; };
  if (has(':')) return "if this stream is sparse, declare it as Stream(dim, sparse=True)";
  if (has(',')) return "separate values with spaces, and write decimals with a point";
  if (has('#')) return "a comment starts with '|#'";
  return "numbers look like 7, -0.25 or 1.5e-3; the format has no .5, nan or inf";
}

}  // namespace

template <class Real>
Parser<Real>::Parser(const CtfSource& source) : source_(source) {
  size_t field = 0;
  for (const Stream& stream : source.options().streams) {
    columns_.push_back({&stream, field, stream.sparse && source.options().csr});
    field += columns_.back().csr ? 3 : 1;
  }
}

template <class Real>
void Parser<Real>::parse(int64_t position, std::string_view text, Sample& sample) {
  for (Column& column : columns_) {
    if (source_.has_steps() && !column.csr) check_size(*column.stream, text);
    column.steps = 0;
    column.last_lineno = 0;
    column.values.clear();
    column.indices.clear();
    column.counts.clear();
  }
  const Index& index = source_.index();
  const int64_t first_lineno = index.sequences[position].lineno;
  lineno_ = first_lineno - 1;
  for (std::string_view rest = text; !rest.empty();) {
    start_line(rest);
    parse_line(sample);
    if (const auto repeat = index.repeats.find(position); repeat != index.repeats.end()) {
      fail(line_.data() + parse_head(line_).start, nullptr,
           cat("the sequence id ", index.sequences[position].id, " was already used on line ",
               repeat->second),
           "keep a sequence's lines together, and give each sequence its own id");
    }
  }
  for (const Column& column : columns_) {
    if (column.steps == 0) fail_absent(*column.stream, text, first_lineno);
    if (column.csr || source_.has_steps())
      sample.values[column.field].bytes = bytes_of(column.values);
    if (!column.csr) continue;
    sample.values[column.field + 1].bytes = bytes_of(column.indices);
    sample.values[column.field + 2].bytes = bytes_of(column.counts);
  }
  warned_ = warned_ || !sample.notices.empty();
}

/// A short text can stand for a huge array, so its steps are counted before any takes memory.
template <class Real>
void Parser<Real>::check_size(const Stream& stream, std::string_view text) {
  const uint64_t limit = source_.limits().record_bytes, most = limit / (stream.dim * sizeof(Real));
  if (text.size() <= most) return;
  uint64_t steps = 0;
  while (!text.empty()) {
    start_line(text);
    for (size_t at = 0; const std::optional<Item> item = next_item(line_, at);)
      steps += item->name == stream.alias ? 1 : 0;
  }
  if (steps <= most) return;
  throw_past_limit(cat(quote(stream.name), " has ", with_commas(steps), " steps of ",
                       with_commas(stream.dim * sizeof(Real)), " bytes"),
                   "record_bytes", limit);
}

template <class Real>
void Parser<Real>::start_line(std::string_view& text) {
  line_ = text.substr(0, text.find(source_.index().newline));
  terminated_ = line_.size() < text.size();
  text.remove_prefix(line_.size() + (terminated_ ? 1 : 0));
  ++lineno_;
  line_ = unmarked(line_);
}

template <class Real>
void Parser<Real>::parse_line(Sample& sample) {
  try {
    if (line_.size() > source_.limits().line_bytes) {
      throw_past_limit(cat("a line has ", with_commas(line_.size()), " bytes"), "line_bytes",
                       source_.limits().line_bytes);
    }
    const Head head = parse_head(line_);
    if (head.kind == Head::Blank) return;
    const char* const start = line_.data() + head.rest;
    if (head.rest == line_.size() || *start != '|') {
      const std::string_view word = word_at(start);
      fail(start, nullptr,
           cat("expected ", head.kind == Head::Id ? "" : "a sequence id below 2^64 or ",
               "'|' and a stream's name, but found ",
               word.empty() ? "the end of the line" : quote(word)),
           "a line looks like '7 |features 1 2 3 |# a comment', and the id is optional");
    }
    bool has_unknown = false;
    for (size_t at = head.rest; const std::optional<Item> item = next_item(line_, at);) {
      const char* const pipe = item->name.data() - 1;
      if (item->name.empty()) {
        fail(pipe, nullptr, "expected a stream's name right after '|'",
             "inside a comment, write '|' as '|#'");
      }
      Column* column = find(item->name);
      has_unknown = has_unknown || column == nullptr;
      if (column == nullptr) continue;
      if (std::exchange(column->last_lineno, lineno_) == lineno_) {
        fail(pipe, column->stream,
             cat("expected one sample of ", quote(item->name), " on a line, but found a second"),
             "put each step of a sequence on its own line");
      }
      Real* row = new_row(*column, sample);
      if (column->stream->sparse) {
        parse_sparse(*column, item->values, row);
      } else {
        parse_dense(*column->stream, item->values, row, sample);
      }
    }
    if (has_unknown) check_spelling(head.rest);
  } catch (Error& error) {
    error.at({.lineno = lineno_});
    throw;
  }
}

template <class Real>
auto Parser<Real>::find(std::string_view name) -> Column* {
  for (Column& column : columns_) {
    if (column.stream->alias == name) return &column;
  }
  return nullptr;
}

/// A row of zeros for the next step, or null for a stream in CSR form.
template <class Real>
Real* Parser<Real>::new_row(Column& column, Sample& sample) {
  const auto dim = static_cast<size_t>(column.stream->dim);
  ++column.steps;
  if (column.csr) return nullptr;
  if (!source_.has_steps()) {
    auto* row = reinterpret_cast<Real*>(sample.values[column.field].into);
    std::fill_n(row, dim, Real{0});
    return row;
  }
  column.values.resize(column.steps * dim);
  return column.values.data() + (column.steps - 1) * dim;
}

template <class Real>
void Parser<Real>::parse_dense(const Stream& stream, std::string_view text, Real* row,
                               Sample& sample) {
  const char *at = text.data(), *const end = at + text.size();
  const int64_t dim = stream.dim;
  int64_t count = 0;
  for (; count < dim && find_word(at, end); ++count) {
    const char* const after = parse_value(at, end, row[count]);
    if (after == nullptr) fail_number(stream, at);
    at = after;
  }
  const auto miscount = [&] {
    return cat("expected ", dim, dim == 1 ? " value" : " values", " in ", quote(stream.alias),
               ", but found ", count);
  };
  if (find_word(at, end)) {
    if (Real extra = 0; parse_value(at, end, extra) == nullptr) fail_number(stream, at);
    for (std::string_view rest(at, end); !take_word(rest).empty();) ++count;
    fail(at, &stream, miscount(), "check the size that the stream was given");
  }
  if (count == dim) return;
  if (!terminated_) fail(end, &stream, miscount() + " on a last line with no line break", kCutHint);
  if (warned_ || !sample.notices.empty()) return;
  sample.notices.push_back(
      {"short", cat(miscount(), ", on line ", lineno_, " of ", source_.files().path(0),
                    "; short rows are padded with zeros, as in CNTK")});
}

template <class Real>
void Parser<Real>::parse_sparse(Column& column, std::string_view text, Real* row) {
  const Stream& stream = *column.stream;
  const size_t before = column.indices.size();
  for (const char *at = text.data(), *const end = at + text.size(); find_word(at, end);) {
    uint64_t index = 0;
    const auto [colon, failure] = std::from_chars(at, end, index);
    if (failure != std::errc() || colon == end || *colon != ':' ||
        index >= static_cast<uint64_t>(stream.dim)) {
      fail_pair(stream, at);
    }
    Real value = 0;
    const char* const after = parse_value(colon + 1, end, value);
    if (after == nullptr) fail_pair(stream, at);
    at = after;
    if (column.csr) {
      column.values.push_back(value);
      column.indices.push_back(static_cast<int64_t>(index));
    } else {
      row[index] += value;
    }
  }
  if (column.csr) column.counts.push_back(static_cast<int64_t>(column.indices.size() - before));
}

/// Passing over a misspelt name like any unknown one would drop a step of a sequence silently.
template <class Real>
void Parser<Real>::check_spelling(size_t first_item) {
  for (const Column& column : columns_) {
    if (column.last_lineno == lineno_) continue;
    const std::string& meant = column.stream->alias;
    for (size_t at = first_item; const std::optional<Item> item = next_item(line_, at);) {
      if (find(item->name) != nullptr || !source_.index().misspells(item->name, meant)) continue;
      fail(item->name.data() - 1, column.stream, cat("unknown stream ", quote(item->name)),
           cat("did you mean ", quote(meant), "?"));
    }
  }
}

template <class Real>
void Parser<Real>::fail_number(const Stream& stream, const char* at) const {
  const std::string_view word = word_at(at);
  const char* const end = word.data() + word.size();
  if (double value = 0; parse_decimal(at, end, value) == end) {
    fail(at, &stream, cat(quote(word), " is too large for float", 8 * sizeof(Real)),
         std::isfinite(value) ? "pass dtype=\"float64\"" : "");
  }
  fail(at, &stream, cat("expected a number in ", quote(stream.alias), ", but found ", quote(word)),
       number_hint(word));
}

template <class Real>
void Parser<Real>::fail_pair(const Stream& stream, const char* at) const {
  const std::string_view word = word_at(at), index = word.substr(0, word.find(':'));
  if (index.empty() || index.size() + 1 >= word.size() || !std::ranges::all_of(index, is_digit)) {
    fail(at, &stream,
         cat("expected index:value in ", quote(stream.alias), ", but found ", quote(word)),
         index == word ? "if this stream is dense, declare it without sparse=True"
                       : "a pair looks like 12:0.5, with no spaces, and indices count from 0");
  }
  if (int64_t number = 0; !parse_integer(index, number) || number >= stream.dim) {
    fail(at, &stream,
         cat("expected an index below ", stream.dim, " in ", quote(stream.alias), ", but found ",
             quote(index)),
         "indices count from 0; check the size that the stream was given");
  }
  fail_number(stream, at + index.size() + 1);
}

template <class Real>
void Parser<Real>::fail_absent(const Stream& stream, std::string_view text, int64_t lineno) {
  const std::string cause = cat("expected a sample of ", quote(stream.alias), ", but this ",
                                source_.has_steps() ? "sequence" : "line", " has none");
  lineno_ = lineno - 1;
  for (std::string_view rest = text; !rest.empty();) {
    start_line(rest);
    for (size_t at = 0; const std::optional<Item> item = next_item(line_, at);) {
      if (find(item->name) != nullptr || !resembles(item->name, stream.alias)) continue;
      fail(item->name.data() - 1, &stream, cause,
           cat("did you mean ", quote(stream.alias), " for ", quote(item->name), "?"));
    }
  }
  const bool cut = !terminated_;
  lineno_ = lineno - 1;
  start_line(text);
  fail(line_.data() + parse_head(line_).start, &stream, cause,
       cut ? kCutHint : "each stream needs at least one sample in every sequence");
}

template <class Real>
void Parser<Real>::fail(const char* at, const Stream* stream, std::string cause,
                        std::string hint) const {
  const std::string_view word = word_at(at);
  const bool ends_file = !terminated_ && word.data() + word.size() == line_.data() + line_.size();
  Error error(ErrorKind::Format, std::move(cause), std::move(hint));
  if (ends_file && error.hint != kCutHint)
    error.hint += (error.hint.empty() ? "" : "; or ") + std::string("the file is cut off here");
  point_at(error, line_, static_cast<size_t>(at - line_.data()));
  error.where.lineno = lineno_;
  if (stream != nullptr) error.where.dataset = stream->name;
  throw std::move(error);
}

template <class Real>
std::string_view Parser<Real>::word_at(const char* at) const {
  const std::string_view rest = line_.substr(static_cast<size_t>(at - line_.data()));
  return rest.substr(0, rest.find_first_of(" \t\r|"));
}

template class Parser<float>;
template class Parser<double>;

}  // namespace safeio::ctf
