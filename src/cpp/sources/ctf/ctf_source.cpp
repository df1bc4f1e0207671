#include "sources/ctf/ctf_source.h"

#include <algorithm>

#include "sources/ctf/parser.h"
#include "storage/checked_window.h"

namespace safeio::ctf {
namespace {

template <class Real>
class CtfReader final : public Reader {
 public:
  explicit CtfReader(const CtfSource& source)
      : source_(source), window_(source.files(), 0), parser_(source) {}

  void read(int64_t position, Sample& sample) override {
    const auto [offset, size] = extent(position);
    if (size > source_.limits().record_bytes) {
      throw_past_limit(cat("the sequence has ", with_commas(size), " bytes"), "record_bytes",
                       source_.limits().record_bytes);
    }
    parser_.parse(position, window_.at(offset, size).substr(0, size), sample);
    sample.id = static_cast<int64_t>(source_.index().sequences[position].id);
  }

  void will_need(int64_t position) override {
    const auto [offset, size] = extent(position);
    window_.file().will_need(offset, size);
  }

 private:
  [[nodiscard]] std::pair<uint64_t, uint64_t> extent(int64_t position) const {
    const auto& sequences = source_.index().sequences;
    const uint64_t end =
        position + 1 < source_.size() ? sequences[position + 1].offset : window_.file().size();
    return {sequences[position].offset, end - sequences[position].offset};
  }

  const CtfSource& source_;
  CheckedWindow window_;
  Parser<Real> parser_;
};

}  // namespace

CtfSource::CtfSource(const std::string& path, Options options, const Limits& limits)
    : Source(limits), options_(std::move(options)) {
  const bool by_line = !options_.sequences.value_or(true);
  index_ = build_index(*files_.open(files_.add(path)), limits, by_line);
  options_.sequences = options_.sequences.value_or(index_.has_long_sequence);
  for (const Stream& stream : options_.streams) {
    check_present(stream);
    add_fields(stream);
  }
  if (index_.first_ignored_id != 0 && !by_line) {
    notices_.push_back({"ids", cat(path, " starts without a sequence id, so each line is a sample ",
                                   "and the ids from line ", index_.first_ignored_id,
                                   " on are ignored, as in CNTK")});
  }
}

void CtfSource::check_present(const Stream& stream) const {
  if (index_.names.contains(stream.alias)) return;
  constexpr size_t kMostListed = 12;
  std::string listed, hint = "name the streams as the file does, or use Stream(dim, alias=...)";
  size_t count = 0;
  for (const std::string& name : index_.ordered_names()) {
    if (++count <= kMostListed) listed += (count > 1 ? ", " : "") + quote(name);
    const bool taken = std::ranges::count(options_.streams, name, &Stream::alias) > 0;
    if (!taken && resembles(name, stream.alias)) hint = cat("did you mean ", quote(name), "?");
  }
  throw Error(ErrorKind::Schema,
              cat("the file has no stream ", quote(stream.alias), "; it has ", listed,
                  count > kMostListed ? ", ..." : ""),
              hint)
      .at({.path = files_.path(0), .dataset = stream.name});
}

void CtfSource::add_fields(const Stream& stream) {
  if (stream.dim < 1) throw Error(ErrorKind::Config, "a stream's size must be at least 1");
  if (stream.sparse && options_.csr) {
    // A name in the file cannot hold a '|'.
    fields_.push_back({stream.name, options_.dtype, {Field::kVarying}});
    fields_.push_back({stream.name + "|indices", kInt64, {Field::kVarying}});
    fields_.push_back({stream.name + "|counts", kInt64, {Field::kVarying}});
    return;
  }
  if (static_cast<uint64_t>(stream.dim) > limits().record_bytes / options_.dtype.size) {
    throw_past_limit(cat("a dense row of ", quote(stream.name), " has ", with_commas(stream.dim),
                         " values of ", options_.dtype.size, " bytes"),
                     "record_bytes", limits().record_bytes);
  }
  fields_.push_back({stream.name, options_.dtype, {stream.dim}});
  if (has_steps()) fields_.back().shape = {Field::kVarying, stream.dim};
}

std::unique_ptr<Reader> CtfSource::reader() const {
  if (options_.dtype == kFloat64) return std::make_unique<CtfReader<double>>(*this);
  return std::make_unique<CtfReader<float>>(*this);
}

Location CtfSource::locate(int64_t position) const {
  const Index::Sequence& sequence = index_.sequences[position];
  const auto id = static_cast<int64_t>(sequence.id);
  return {.path = files_.path(0),
          .record = position,
          .key = id < 0 ? Key(std::to_string(sequence.id)) : Key(id),
          .offset = sequence.offset,
          .lineno = sequence.lineno};
}

}  // namespace safeio::ctf
