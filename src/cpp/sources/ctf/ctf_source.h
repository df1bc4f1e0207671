#pragma once

#include <optional>

#include "sources/ctf/index.h"
#include "sources/ctf/syntax.h"
#include "sources/source.h"
#include "storage/file_set.h"

namespace safeio::ctf {

struct Options {
  std::vector<Stream> streams;
  DType dtype = kFloat32;  ///< Or kFloat64.
  /// Gives a sparse stream as three fields: its values, their indices, and each step's count.
  bool csr = false;
  /// Whether samples have an axis of steps. Unset: if any sequence has several lines.
  std::optional<bool> sequences;
};

/// The sequences of a file in CNTK's text format. Opening indexes it, and reading parses it.
class CtfSource final : public Source {
 public:
  CtfSource(const std::string& path, Options options, const Limits& limits);

  [[nodiscard]] int64_t size() const override { return std::ssize(index_.sequences); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;
  [[nodiscard]] Location locate(int64_t position) const override;

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Index& index() const { return index_; }
  [[nodiscard]] const FileSet& files() const { return files_; }
  [[nodiscard]] bool has_steps() const { return options_.sequences.value_or(false); }

 private:
  void check_present(const Stream& stream) const;
  void add_fields(const Stream& stream);

  Options options_;
  FileSet files_;
  Index index_;
};

}  // namespace safeio::ctf
