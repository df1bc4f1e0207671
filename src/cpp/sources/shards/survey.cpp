#include "sources/shards/survey.h"

#include <algorithm>
#include <set>

#include "sources/shards/shard_stream.h"

namespace safeio::shards {
namespace {

constexpr int64_t kSamples = 32;

class Surveyor {
 public:
  Surveyor(const ShardSet& set, const std::vector<Wish>& wishes)
      : set_(set), columns_(wishes.begin(), wishes.end()) {}

  Schema run() && {
    // As many as one request brings.
    const int64_t most = std::min(set_.samples(), kSamples);
    int64_t end = 0;
    for (uint64_t bytes = 0; end < most && bytes < kLongestRequest / 4; ++end)
      bytes += set_.find(end).span.size();
    // A tar's first headers usually say it all, and those came with its opening.
    const bool named = &set_.format() == &tar_format();
    for (int64_t position = 0; position < end; ++position) {
      look_at(position, named && position == 0 ? 0 : end);
      if (std::ranges::all_of(columns_, &ColumnSurvey::settled)) break;
    }
    const auto lacks = [](const ColumnSurvey& column) {
      return column.empty() && !column.wish().optional;
    };
    for (int64_t i = 1; i <= kSamples && end < set_.samples(); ++i) {
      if (good_ && std::ranges::none_of(columns_, lacks)) break;
      const int64_t position = end + (set_.samples() - 1 - end) * i / kSamples;
      look_at(position, position + 1);
    }
    Schema schema{.parts = {parts_.begin(), parts_.end()}};
    for (const ColumnSurvey& column : columns_) {
      if (good_ && lacks(column) && !faulty_.contains(&column))
        schema.lacking.push_back(column.wish());
      if (!good_ || !column.empty() || !column.wish().optional)
        schema.columns.push_back(column.result(schema.columns.empty()));
    }
    return schema;
  }

 private:
  /// Of a remote shard, one request brings the samples up to `end`.
  void look_at(int64_t position, int64_t end) {
    const auto [shard, span] = set_.find(position);
    if (span.damage != Damage::None) return;
    if (!stream_ || stream_->shard() != shard) window_.show(stream_.emplace(set_, shard));
    if (end > position && set_.file(shard).remote() && !window_.holds(span.start, span.size())) {
      const Span last = set_.find(std::min(end, set_.firsts[shard + 1]) - 1).span;
      window_.exactly(span.start, std::min(last.end - span.start, kLongestRequest));
    }
    const auto parse = [&, whole = span] {
      set_.format().parse(window_, whole, set_.limits, record_);
    };
    if (!passes(parse)) return;
    good_ = true;
    for (const Part& part : record_.parts) parts_.insert(part.name);
    for (ColumnSurvey& column : columns_) {
      const Part* part = column.wish().find_in(record_);
      if (part != nullptr && !passes([&] { add(*part, column); })) faulty_.insert(&column);
    }
  }

  void add(const Part& part, ColumnSurvey& column) {
    constexpr uint64_t kStart = 512;
    const bool whole = part.coding >= Coding::Npy;
    if (whole && part.size > set_.limits.record_bytes) throw Error(ErrorKind::Limit, "");
    const bool known = part.coding == Coding::Image || part.coding == Coding::Number;
    const uint64_t count = known ? 0 : whole ? part.size : std::min(part.size, kStart);
    Cell cell;
    read_cell(part.coding, count > 0 ? window_.exactly(part.offset, count) : Bytes(), scratch_,
              cell);
    column.add(part.coding, cell);
  }

  /// A bad sample raises when it is read.
  template <class Step>
  static bool passes(const Step& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (!error.skippable()) throw;
      return false;
    }
  }

  const ShardSet& set_;
  std::vector<ColumnSurvey> columns_;
  std::set<const ColumnSurvey*> faulty_;
  std::set<std::string> parts_;
  bool good_ = false;
  std::optional<ShardStream> stream_;
  Window window_;
  Record record_;
  std::vector<uint8_t> scratch_;
};

}  // namespace

Schema survey(const ShardSet& set, const std::vector<Wish>& wishes) {
  return Surveyor(set, wishes).run();
}

}  // namespace safeio::shards
