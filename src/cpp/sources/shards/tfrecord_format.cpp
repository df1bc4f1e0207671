// A frame is a length of 8 bytes, its checksum, the data, and the data's checksum.

#include <algorithm>

#include "io/crc32c.h"
#include "io/decimal.h"
#include "io/protobuf.h"
#include "sources/shards/format.h"
#include "sources/shards/words.h"

namespace safeio::shards {
namespace {

constexpr size_t kHead = 12, kFraming = 16;

/// Whether the bytes are followed by their checksum, in the last four.
bool sum_holds(Bytes bytes) {
  const size_t count = bytes.size() - sizeof(uint32_t);
  return std::rotr(crc32c(bytes.first(count)), 15) + 0xA282EAD8 == load<uint32_t>(&bytes[count]);
}

/// The size of the whole frame that starts here, if its length is good.
std::optional<uint64_t> frame_size(Bytes bytes) {
  constexpr uint64_t kLargest = uint64_t{1} << 48;
  if (bytes.size() < kHead) return std::nullopt;
  const auto length = load<uint64_t>(bytes.data());
  if (length > kLargest || !sum_holds(bytes.first(kHead))) return std::nullopt;
  return length + kFraming;
}

class Scanner {
 public:
  Scanner(Window& window, const Limits& limits) : window_(window), limits_(limits) {}

  Index run(uint64_t offset) && {
    while (!window_.at(offset, kHead).empty()) {
      const Bytes head = window_.at(offset, kHead);
      const bool cut_head = head.size() < kHead;
      const std::optional<uint64_t> size = frame_size(head);
      if (size && window_.reaches(offset + *size)) {
        index_.add(offset, offset + *size);
        offset += *size;
        continue;
      }
      offset = take_back_last(offset);
      const std::optional<uint64_t> next = next_frame(offset + 1);
      const bool cut = !next && (size || cut_head);
      index_.add(offset, next.value_or(offset), cut ? Damage::Cut : Damage::Framing);
      if (!next) break;
      offset = *next;
    }
    return std::move(index_);
  }

 private:
  /// Where the damage starts. If the last record has lost or gained bytes, it is there.
  uint64_t take_back_last(uint64_t offset) {
    if (index_.size() == 0) return offset;
    const Span last = index_[index_.size() - 1];
    if (last.start == proven_ || !window_.may_look_back() || data_holds(last.start, last.size()))
      return offset;
    index_.drop_last();
    return last.start;
  }

  /// The first frame from `offset` on whose two checksums hold.
  std::optional<uint64_t> next_frame(uint64_t offset) {
    for (Bytes bytes; (bytes = window_.at(offset, kHead)).size() >= kHead;) {
      std::optional<uint64_t> size;
      for (; bytes.size() >= kHead && !(size = frame_size(bytes)); ++offset)
        bytes = bytes.subspan(1);
      if (!size) continue;
      // Frames within frames could make this take quadratic time.
      constexpr uint64_t kAllowance = 1 << 20, kTimes = 8;
      if (summed_ > kAllowance + kTimes * furthest_ || !window_.may_look_back()) break;
      if (data_holds(offset, *size)) return proven_ = offset;
      ++offset;
    }
    return std::nullopt;
  }

  /// A frame past the limit is believed, and refused when it is read.
  bool data_holds(uint64_t offset, uint64_t size) {
    if (!window_.reaches(offset + size)) return false;
    if (size - kFraming > limits_.record_bytes) return true;
    summed_ += size;
    furthest_ = std::max(furthest_, offset + size);
    return sum_holds(window_.at(offset, size).subspan(kHead, size - kHead));
  }

  Window& window_;
  const Limits& limits_;
  Index index_;
  uint64_t summed_ = 0, furthest_ = 0;
  std::optional<uint64_t> proven_;
};

/// Example.features.feature is a map, and so a list of a name (1) and a Feature (2).
Part parse_feature(Bytes pair, Bytes frame, uint64_t frame_offset) {
  Part part{.coding = Coding::NoList, .offset = frame_offset};
  for (protobuf::Message entries(pair); const auto entry = entries.next();) {
    if (entry->number == 1) part.name = as_text(entry->bytes());
    if (entry->number != 2) continue;
    for (protobuf::Message lists(entry->bytes()); const auto list = lists.next();) {
      if (list->number > 3) continue;
      part.coding = static_cast<Coding>(static_cast<uint32_t>(Coding::NoList) + list->number);
      part.offset = frame_offset + (list->bytes().data() - frame.data());
      part.size = list->bytes().size();
    }
  }
  return part;
}

class TFRecordFormat final : public Format {
 public:
  [[nodiscard]] Words words() const override {
    return {"a TFRecord file", "feature", "a record's length is wrong, or bytes are missing",
            "name what it has in fields=, or pass on_error=\"skip\" to the loader"};
  }
  [[nodiscard]] bool has_keys() const override { return false; }
  [[nodiscard]] bool starts(Bytes start) const override { return frame_size(start).has_value(); }
  [[nodiscard]] uint64_t longest_trailer() const override { return 0; }

  [[nodiscard]] Index scan(Window& window, uint64_t offset, const Limits& limits) const override {
    return Scanner(window, limits).run(offset);
  }

  /// DALI's: an offset and a size a line.
  [[nodiscard]] std::optional<Index> parse_sidecar(Bytes sidecar, uint64_t size) const override {
    Index index;
    WordedLines lines(as_text(sidecar));
    for (const auto& words = lines.next(); !words.empty(); lines.next()) {
      uint64_t offset = 0, count = 0;
      if (words.size() != 2 || !parse_integer(words[0], offset) || offset != index.end() ||
          !parse_integer(words[1], count) || count < kFraming || count > size - offset) {
        return std::nullopt;
      }
      index.add(offset, offset + count);
    }
    return index.end() == size ? std::optional(std::move(index)) : std::nullopt;
  }

  [[nodiscard]] std::string sidecar(const Index& index) const override {
    std::string text;
    for (size_t i = 0; i < index.size(); ++i)
      text += std::to_string(index[i].start) + ' ' + std::to_string(index[i].size()) + '\n';
    return text;
  }

  void parse(Window& window, const Span& span, const Limits& limits,
             Record& record) const override {
    record.parts.clear();
    if (frame_size(window.at(span.start, kHead)) != span.size())
      throw Misplaced("the record's length is damaged, or is not what the index says");
    if (span.size() - kFraming > limits.record_bytes) {
      throw_past_limit(cat("the record has ", with_commas(span.size() - kFraming), " bytes"),
                       "record_bytes", limits.record_bytes);
    }
    const Bytes frame = window.exactly(span.start, span.size());
    if (frame.size() < span.size() || !sum_holds(frame.subspan(kHead))) {
      throw Error(ErrorKind::Format, "the record is damaged: it does not match its checksum",
                  "copy the shard again, or pass on_error=\"skip\" to the loader");
    }
    try {
      for (protobuf::Message example(frame.subspan(kHead, frame.size() - kFraming));
           const auto features = example.next();) {
        if (features->number != 1) continue;
        for (protobuf::Message map(features->bytes()); const auto pair = map.next();) {
          if (pair->number == 1)
            record.parts.push_back(parse_feature(pair->bytes(), frame, span.start));
        }
      }
    } catch (Error& error) {
      error.cause = "the record is no tf.train.Example: " + error.cause;
      throw;
    }
  }
};

}  // namespace

const Format& tfrecord_format() {
  static const TFRecordFormat format;
  return format;
}

}  // namespace safeio::shards
