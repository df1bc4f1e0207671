#include "sources/recordio/framing.h"

#include <algorithm>

#include "io/sniff.h"

namespace safeio::recordio {
namespace {

enum Flag : uint32_t { kWhole, kFirst, kMiddle, kLast };
constexpr int kLengthBits = 29;

struct Part {
  uint32_t flag;
  uint32_t length;

  [[nodiscard]] bool closes() const { return flag == kWhole || flag == kLast; }
  [[nodiscard]] uint64_t stored_bytes() const { return kFrameBytes + ((length + 3) & ~3U); }
};

std::optional<Part> parse_part(Bytes bytes, bool opening) {
  if (bytes.size() < kFrameBytes || load<uint32_t>(bytes.data()) != kMagic) return std::nullopt;
  const auto word = load<uint32_t>(bytes.data() + 4);
  const Part part{word >> kLengthBits, word & ((1U << kLengthBits) - 1)};
  if (part.flag > kLast || opening != (part.flag <= kFirst)) return std::nullopt;
  return part;
}

void append_part(std::string& out, uint32_t flag, Bytes bytes) {
  const uint32_t words[] = {kMagic, flag << kLengthBits | static_cast<uint32_t>(bytes.size())};
  out.append(reinterpret_cast<const char*>(words), sizeof words);
  out.append(as_text(bytes));
  out.append((0 - bytes.size()) & 3, '\0');
}

Error damage(const File& file, uint64_t offset, std::string cause) {
  return Error(ErrorKind::Format, std::move(cause)).at({.path = file.path(), .offset = offset});
}

/// Says why the record at `offset` is not framed whole.
Error diagnose(const File& file, uint64_t offset) {
  if (offset >= file.size()) {
    return damage(file, offset,
                  cat("the file is cut short: it ends at byte ", with_commas(file.size()),
                      ", before this record"));
  }
  FileWindow window(file);
  for (uint64_t at = offset;;) {
    const Bytes bytes = window.at(at, 256);
    const std::optional<Part> part = parse_part(bytes, at == offset);
    if (!part && bytes.size() >= kFrameBytes) {
      return damage(file, offset,
                    cat("the file is damaged: where a record", at == offset ? "" : "'s next part",
                        " should start, it has ", describe(bytes)));
    }
    if (!part || at + kFrameBytes + part->length > file.size()) {
      return damage(file, offset,
                    cat("the file is cut short or damaged: it ends at byte ",
                        with_commas(file.size()), ", in the middle of this record"));
    }
    if (part->closes()) return changed_file_error(file.path());
    at += part->stored_bytes();
  }
}

/// Joins the parts at the start of `stored` in place. Nothing if they aren't all there.
std::optional<Record> join(std::span<uint8_t> stored) {
  size_t end = kFrameBytes;
  for (size_t at = 0; at < stored.size();) {
    const std::optional<Part> part = parse_part(stored.subspan(at), at == 0);
    if (!part || at + kFrameBytes + part->length > stored.size()) break;
    if (at != 0) {
      std::memcpy(stored.data() + end, &kMagic, 4);
      end += 4;
      std::memmove(stored.data() + end, stored.data() + at + kFrameBytes, part->length);
    }
    end += part->length;
    at += part->stored_bytes();
    if (part->closes()) return Record{{stored.data() + kFrameBytes, end - kFrameBytes}, at};
  }
  return std::nullopt;
}

}  // namespace

std::string frame(Bytes payload) {
  if (payload.size() >> kLengthBits != 0) {
    throw Error(ErrorKind::Limit, cat("a record of ", with_commas(payload.size()),
                                      " bytes is too large: RecordIO holds less than 512 MiB"));
  }
  std::string out;
  out.reserve(payload.size() + 2 * kFrameBytes);
  size_t start = 0;
  for (size_t at = 0; at + 4 <= payload.size(); at += 4) {
    if (load<uint32_t>(payload.data() + at) != kMagic) continue;
    append_part(out, start == 0 ? kFirst : kMiddle, payload.subspan(start, at - start));
    start = at + 4;
  }
  append_part(out, start == 0 ? kWhole : kLast, payload.subspan(start));
  return out;
}

std::optional<uint64_t> record_end(FileWindow& window, uint64_t offset, uint64_t file_size) {
  for (uint64_t at = offset;;) {
    const std::optional<Part> part = parse_part(window.at(at, kFrameBytes), at == offset);
    if (!part || at + kFrameBytes + part->length > file_size) return std::nullopt;
    at += part->stored_bytes();
    if (part->closes()) return std::min(at, file_size);
  }
}

Record read_record(const File& file, uint64_t offset, uint64_t stored_bytes, const Limits& limits,
                   Scratch& scratch) {
  const auto attempt = [&](uint64_t count) {
    uint8_t* memory = scratch.reserve(count);
    file.read(offset, memory, count);
    std::optional<Record> record = join({memory, count});
    if (record) record->end += offset;
    return record;
  };
  // A large extent may be a damaged span, so its framing is looked at before memory is taken.
  constexpr uint64_t kReadUnseen = 16 << 20;
  if (stored_bytes != 0 && stored_bytes <= std::min(kReadUnseen, limits.record_bytes) &&
      offset + stored_bytes <= file.size()) {
    if (const std::optional<Record> record = attempt(stored_bytes)) return *record;
  }
  FileWindow window(file);
  const std::optional<uint64_t> end = record_end(window, offset, file.size());
  if (!end) throw diagnose(file, offset);
  if (*end - offset > limits.record_bytes) {
    throw_past_limit(cat("the record has ", with_commas(*end - offset), " bytes"), "record_bytes",
                     limits.record_bytes);
  }
  if (const std::optional<Record> record = attempt(*end - offset)) return *record;
  throw changed_file_error(file.path());
}

}  // namespace safeio::recordio
