#include "sources/kaldi/kaldi_source.h"

#include <algorithm>

#include "storage/fetched.h"
#include "storage/wishes.h"

namespace safeio::kaldi {
namespace {

std::string list_names(const Object& object) {
  std::string names;
  for (const Part& part : object.parts) names += (names.empty() ? "" : ", ") + quote(part.name);
  return names;
}

class KaldiReader final : public Reader {
 public:
  explicit KaldiReader(const KaldiSource& source) : source_(source) {
    for (const Part& part : source.usual().parts)
      values_.push_back({.dtype = part.form.dtype == kFloat64 ? kFloat64 : kFloat32});
  }

  void read(int64_t position, Sample& sample) override {
    const std::vector<Part>& usual = source_.usual().parts;
    // Bytes that were fetched ahead are gone by the time that the batch is put together.
    const bool defer = source_.table().entry(position).range == 0 && !Fetched::readable();
    for (size_t field = 0; field < values_.size(); ++field)
      values_[field].deferred = defer ? sample.values[field].deferred : nullptr;
    Object object = source_.table().read(position, window_, source_.limits(),
                                         [this](std::string_view name) { return find(name); });
    std::erase_if(object.parts, [&](const Part& part) { return !source_.schema().is_field(part); });
    if (!std::ranges::is_permutation(object.parts, usual, {}, &Part::name, &Part::name)) {
      throw Error(ErrorKind::Schema,
                  cat("this entry has ", list_names(object), ", but the others have ",
                      list_names(source_.usual())),
                  "it may come from another run, made with other options");
    }
    for (const Part& part : object.parts) {
      const auto field = static_cast<size_t>(find(part.name) - values_.data());
      try {
        conform(part.form, usual[field].form, values_[field]);
      } catch (Error& error) {
        error.at({.dataset = part.name});
        throw;
      }
      sample.values[field].bytes = values_[field].bytes;
    }
  }

  void will_need(int64_t position) override {
    // Parsing looks at the byte before the entry, and a token's length past it.
    constexpr uint64_t kPast = 1024;
    const Table& table = source_.table();
    if (table.damage(position) != nullptr) return;
    const Table::Entry& entry = table.entry(position);
    const uint64_t start = std::max<uint64_t>(entry.offset, 1) - 1;
    table.files.open(entry.file)->will_need(start, table.likely_size(position) + 1 + kPast);
  }

 private:
  Values* find(std::string_view name) {
    const std::vector<Part>& usual = source_.usual().parts;
    const auto part = std::ranges::find(usual, name, &Part::name);
    return part == usual.end() ? nullptr : &values_[part - usual.begin()];
  }

  const KaldiSource& source_;
  std::optional<CheckedWindow> window_;
  std::vector<Values> values_;
};

}  // namespace

KaldiSource::KaldiSource(const std::string& path, const Options& options, const Limits& limits)
    : Source(limits), schema_(options.targets) {
  if (options.scp) {
    index_scp(path, options.root, options.access, limits, table_);
    for_each([&](int64_t /*position*/, const Object& object) {
      schema_.add(object);
      return !schema_.settled();
    });
  } else {
    index_ark(path, limits, table_, [&](const Object& object) { schema_.add(object); });
  }
  const std::optional<Object> usual = schema_.usual();
  if (!usual) throw_unreadable(path);
  usual_ = *usual;
  if (usual_.parts.empty()) {
    throw Error(ErrorKind::Schema, "the examples have no inputs").at(table_.locate(0));
  }
  for (const Part& part : usual_.parts) {
    fields_.push_back({part.name, part.form.dtype, {Field::kVarying}});
    if (part.form.matrix) fields_.back().shape.push_back(part.form.cols);
  }
}

void KaldiSource::throw_unreadable(const std::string& path) const {
  try {
    std::optional<CheckedWindow> window;
    if (table_.size() > 0) table_.read(0, window, limits());
  } catch (Error& error) {
    error.at(table_.locate(0));
    throw;
  }
  throw Error(ErrorKind::Format, "the table has no entries",
              "check the log of the job that wrote it")
      .at({.path = path, .offset = 0});
}

std::unique_ptr<Reader> KaldiSource::reader() const { return std::make_unique<KaldiReader>(*this); }

void KaldiSource::for_each(const std::function<bool(int64_t, const Object&)>& visit) const {
  std::optional<CheckedWindow> window;
  // Remote entries that lie in order are scanned, and others are fetched many at once.
  constexpr int64_t kAtOnce = 64;
  const auto in_order = [&](int64_t position) {
    const Table::Entry& entry = table_.entry(position);
    const Table::Entry& next = table_.entry(std::min(position + 1, table_.size() - 1));
    return table_.damage(position) == nullptr && next.file == entry.file &&
           next.offset - entry.offset == table_.likely_size(position);
  };
  std::optional<ReadAhead> ahead;
  for (int64_t position = 0; position < table_.size(); ++position) {
    if (position % kAtOnce == 0) {
      ahead.emplace([&] {
        KaldiReader scout(*this);
        for (int64_t later = position; later < std::min(position + kAtOnce, size()); ++later) {
          if (!in_order(later)) scout.will_need(later);
        }
      });
    }
    try {
      std::optional<Scanning> scanning;
      if (RemoteStorage::any_was_opened() && in_order(position))
        scanning.emplace(*table_.files.open(table_.entry(position).file));
      if (!visit(position, table_.read(position, window, limits()))) return;
    } catch (const Error& error) {
      if (!error.skippable()) throw;
    }
  }
}

std::vector<Layout> KaldiSource::layouts() const {
  using Signature = std::vector<std::tuple<std::string, int64_t, int32_t, int32_t>>;
  std::vector<Layout> layouts;
  std::map<Signature, size_t> numbers;
  for_each([&](int64_t position, const Object& object) {
    Signature signature;
    for (const Part& part : object.parts)
      signature.emplace_back(part.name, part.form.cols, part.first_time, part.last_time);
    const auto [known, added] = numbers.try_emplace(std::move(signature), layouts.size());
    if (added) layouts.push_back({object, position});
    ++layouts[known->second].count;
    return true;
  });
  return layouts;
}

}  // namespace safeio::kaldi
