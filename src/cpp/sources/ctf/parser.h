#pragma once

#include <string_view>
#include <vector>

#include "sources/ctf/ctf_source.h"

namespace safeio::ctf {

/// Turns the text of one sequence into a sample. `Real` is float or double. For one thread.
template <class Real>
class Parser {
 public:
  explicit Parser(const CtfSource& source);

  /// Fills `sample`, or throws an Error that points at the first bad token.
  void parse(int64_t position, std::string_view text, Sample& sample);

 private:
  /// What the sequence has given one stream so far.
  struct Column {
    const Stream* stream = nullptr;
    size_t field = 0;
    bool csr = false;
    size_t steps = 0;
    int64_t last_lineno = 0;
    std::vector<Real> values;
    std::vector<int64_t> indices, counts;
  };

  void check_size(const Stream& stream, std::string_view text);
  void start_line(std::string_view& text);
  void parse_line(Sample& sample);
  Column* find(std::string_view name);
  Real* new_row(Column& column, Sample& sample);
  void parse_dense(const Stream& stream, std::string_view text, Real* row, Sample& sample);
  void parse_sparse(Column& column, std::string_view text, Real* row);
  void check_spelling(size_t first_item);

  [[noreturn]] void fail_number(const Stream& stream, const char* at) const;
  [[noreturn]] void fail_pair(const Stream& stream, const char* at) const;
  [[noreturn]] void fail_absent(const Stream& stream, std::string_view text, int64_t lineno);
  [[noreturn]] void fail(const char* at, const Stream* stream, std::string cause,
                         std::string hint) const;
  [[nodiscard]] std::string_view word_at(const char* at) const;

  const CtfSource& source_;
  std::vector<Column> columns_;
  std::string_view line_;
  int64_t lineno_ = 0;
  bool terminated_ = true;
  bool warned_ = false;
};

}  // namespace safeio::ctf
