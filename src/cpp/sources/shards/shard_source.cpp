#include "sources/shards/shard_source.h"

#include <algorithm>

#include "sources/shards/shard_stream.h"
#include "storage/wishes.h"

namespace safeio::shards {
namespace {

/// A larger sample is not fetched ahead, and only its wanted parts are read.
constexpr uint64_t kLargestFetched = 64 << 20;

bool is_fetched(const Span& span) {
  return span.damage == Damage::None && span.size() <= kLargestFetched;
}

std::string listed(const auto& items, const auto& name_of, const char* between) {
  constexpr size_t kMost = 8;
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), kMost); ++i)
    text += cat(i > 0 ? between : "", quote(std::invoke(name_of, items[i])));
  return items.size() > kMost ? cat(text, between, "others") : text;
}

}  // namespace

class ShardSource::ShardReader final : public Reader {
 public:
  explicit ShardReader(const ShardSource& source)
      : source_(source), set_(*source.set_), buffers_(source.columns_.size()) {}

  void read(int64_t position, Sample& sample) override {
    const auto [shard, span] = set_.find(position);
    if (span.damage != Damage::None) throw source_.damage_at(position);
    record_.key.clear();
    try {
      parse(shard, span);
    } catch (const Error&) {
      remember_key(position);  // So that `locate` need not meet the same failure.
      throw;
    }
    remember_key(position);
    const bool held = window_.holds(span.start, span.size());
    for (size_t i = 0; i < buffers_.size(); ++i)
      fill(source_.columns_[i], held, buffers_[i], sample.values[i]);
  }

  void will_need(int64_t position) override {
    const auto [shard, span] = set_.find(position);
    if (Recording::active != nullptr && Recording::active->for_sizes) {
      // The shuffle must depend neither on what is in memory nor on who made the index.
      const ShardFile& file = set_.file(shard);
      const uint64_t mean = file.size / set_.indexes[shard].size();
      return set_.opened->files.open(file.number)
          ->will_need((position - set_.firsts[shard]) * mean, mean);
    }
    if (is_fetched(span)) stream_of(shard).will_need(span);
  }

 private:
  struct Buffers {
    Scratch stored;
    std::vector<uint8_t> converted;
  };

  ShardStream& stream_of(size_t shard) {
    if (!stream_ || stream_->shard() != shard) stream_.emplace(set_, shard);
    return *stream_;
  }

  void parse(size_t shard, const Span& span) {
    window_.show(stream_of(shard));
    // On a disk, a large member that no field names is stepped over.
    const bool small_fields = source_.columns_.size() == 1 && source_.fields()[0].shape.empty();
    const uint64_t at_once = set_.file(shard).by_blocks() ? kLargestFetched
                             : small_fields               ? 16 << 10
                                                          : kLongestRequest;
    if (span.size() <= at_once) window_.exactly(span.start, span.size());
    set_.format().parse(window_, span, set_.limits, record_);
  }

  void remember_key(int64_t position) {
    if (set_.format().has_keys()) source_.keys_.put(position, record_.key);
  }

  void fill(const Column& column, bool held, Buffers& buffers, Value& value) {
    const char* noun = set_.format().words().part;
    const Part* part = column.wish.find_in(record_);
    if (part == nullptr) {
      throw Error(
          ErrorKind::Schema,
          cat("the sample has no ", noun, ' ', listed(column.wish.parts, std::identity(), " or "),
              " for the field ", quote(column.field.name), "; it has ",
              record_.parts.empty() ? "none" : listed(record_.parts, &Part::name, ", ")),
          set_.format().words().missing_part);
    }
    try {
      if (part->size > set_.limits.record_bytes) {
        throw_past_limit(cat("has ", with_commas(part->size), " bytes"), "record_bytes",
                         set_.limits.record_bytes);
      }
      const Bytes stored =
          held ? window_.exactly(part->offset, part->size) : copy(*part, buffers.stored);
      read_cell(part->coding, stored, buffers.converted, cell_);
      column.store(cell_, value);
    } catch (Error& error) {
      if (error.skippable())
        error.cause = cat("the ", noun, ' ', quote(part->name), ' ', error.cause);
      throw;
    }
  }

  Bytes copy(const Part& part, Scratch& scratch) {
    uint8_t* into = scratch.reserve(part.size);
    if (window_.holds(part.offset, part.size)) {
      std::ranges::copy(window_.exactly(part.offset, part.size), into);
    } else if (stream_->read(part.offset, into, part.size) < part.size) {
      throw Error(ErrorKind::Format, "is cut short");
    }
    return {into, part.size};
  }

  const ShardSource& source_;
  const ShardSet& set_;
  std::optional<ShardStream> stream_;
  Window window_;
  Record record_;
  Cell cell_;
  std::vector<Buffers> buffers_;
};

ShardSource::ShardSource(std::shared_ptr<const ShardSet> set, std::vector<Column> columns)
    : FetchingSource(set->limits), set_(std::move(set)), columns_(std::move(columns)) {
  for (const Column& column : columns_) fields_.push_back(column.field);
  notices_ = set_->notices;
  if (std::ranges::any_of(set_->opened->shards, &ShardFile::compressed)) fetchers_ = kLocalThreads;
}

std::unique_ptr<Reader> ShardSource::reader() const { return std::make_unique<ShardReader>(*this); }

Error ShardSource::damage_at(int64_t position) const {
  const auto [shard, span] = set_->find(position);
  const ShardFile& file = set_->file(shard);
  Error error(ErrorKind::Format,
              cat("the shard is damaged here: ", set_->format().words().bad_framing),
              "copy the shard again, or pass on_error=\"skip\" to the loader");
  if (span.damage == Damage::Compression) {
    error.cause = "the shard's compressed data is damaged or cut short, so it gives nothing more";
  } else if (span.damage == Damage::Cut) {
    error.cause = cat("the shard is cut short: it ends at byte ", with_commas(file.size));
    error.fault = Fault::CutShort;
  } else if (!file.doubt.empty() && set_->indexes[shard].size() == 1) {
    error.cause = set_->opened->wrong_kind(file).cause;
  }
  return error;
}

std::string ShardSource::read_key(int64_t position) const {
  const auto [shard, span] = set_->find(position);
  ShardStream stream(*set_, shard);
  Window window;
  window.show(stream);
  Record record;
  try {
    set_->format().parse(window, span, set_->limits, record);
  } catch (const Error& error) {
    if (!error.skippable()) throw;
  }
  return record.key;
}

std::vector<std::string> ShardSource::keys(std::span<const int64_t> positions) const {
  std::vector<std::string> keys(positions.size());
  std::unordered_map<int64_t, size_t> places;  // Filler repeats rows that were read once.
  for (size_t i = 0; i < positions.size(); ++i) {
    std::string key = keys_.find(positions[i], true).value_or("");
    const auto [earlier, is_new] = places.try_emplace(positions[i], i);
    if (key.empty()) key = is_new ? read_key(positions[i]) : keys[earlier->second];
    keys[i] = std::move(key);
  }
  return keys;
}

Location ShardSource::locate(int64_t position) const {
  const auto [shard, span] = set_->find(position);
  Location where{.path = set_->file(shard).path, .record = position};
  if (!set_->file(shard).compressed) where.offset = span.start;
  if (!set_->format().has_keys()) return where;
  try {
    std::optional<std::string> key = keys_.find(position, false);
    if (!key) key = read_key(position);
    if (!key->empty()) where.key = *key;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the rest is worth telling.
  }
  return where;
}

}  // namespace safeio::shards
