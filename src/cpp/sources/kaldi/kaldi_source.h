#pragma once

#include "sources/kaldi/schema.h"
#include "sources/kaldi/table.h"
#include "sources/source.h"

namespace safeio::kaldi {

struct Options {
  bool scp = false;      ///< Else the file is an ark.
  std::string root;      ///< Where an scp's relative paths start.
  bool targets = false;  ///< Whether the outputs of plain examples are fields too.
  std::string access{};  ///< For the URLs that an scp names: see `path_from`.
};

/// Examples that have the same names, widths and frames.
struct Layout {
  Object object;
  int64_t first = 0;  ///< The position of the first of them.
  int64_t count = 0;
};

/// The matrices, vectors or nnet3 examples of a Kaldi table. Every field's first axis varies.
class KaldiSource final : public Source {
 public:
  KaldiSource(const std::string& path, const Options& options, const Limits& limits);

  [[nodiscard]] int64_t size() const override { return table_.size(); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;
  [[nodiscard]] Location locate(int64_t position) const override { return table_.locate(position); }

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const Object& usual() const { return usual_; }  ///< One part for each field.

  /// The layouts of all entries that can be read, in order of first appearance.
  [[nodiscard]] std::vector<Layout> layouts() const;

 private:
  /// Shows the entries that can be read to `visit`, for as long as it returns true.
  void for_each(const std::function<bool(int64_t, const Object&)>& visit) const;

  [[noreturn]] void throw_unreadable(const std::string& path) const;

  Table table_;
  Schema schema_;
  Object usual_;
};

}  // namespace safeio::kaldi
