#include "sources/shards/tar_member.h"

#include <algorithm>

#include "io/decimal.h"

namespace safeio::shards::tar {
namespace {

using namespace std::string_view_literals;

struct Place {
  size_t offset, size;
};
constexpr Place kName{0, 100}, kSize{124, 12}, kChecksum{148, 8}, kMagic{257, 6}, kPrefix{345, 155};
constexpr size_t kType = 156;
constexpr uint64_t kLargestSize = uint64_t{1} << 60, kLongestExtra = 1 << 20;
constexpr size_t kMostExtras = 16;

std::string_view up_to_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

std::string_view text_at(Bytes header, Place place) {
  return up_to_zero(as_text(header.subspan(place.offset, place.size)));
}

/// In octal, or in GNU's base 256.
std::optional<uint64_t> number_at(Bytes header, Place place) {
  uint64_t value = 0;
  if (header[place.offset] == 0x80) {
    for (const uint8_t byte : header.subspan(place.offset + 1, place.size - 1)) {
      if (value >= kLargestSize >> 8) return std::nullopt;
      value = value << 8 | byte;
    }
    return value;
  }
  for (const char digit : text_at(header, place)) {
    if (digit == ' ') continue;
    if (digit < '0' || digit > '7') return std::nullopt;
    value = 8 * value + (digit - '0');
  }
  return value;
}

/// What PAX and GNU headers say of the member that follows them.
struct Extras {
  /// Each record is "LENGTH key=value\n". Returns whether all are.
  bool add_pax(std::string_view text) {
    for (size_t length = 0; !text.empty() && text[0] != '\0'; text.remove_prefix(length)) {
      const size_t space = text.find(' '), equals = text.find('=');
      if (!parse_integer(text.substr(0, space), length) || length > text.size() ||
          equals >= length || text[length - 1] != '\n') {
        return false;
      }
      const std::string_view key = text.substr(space + 1, equals - space - 1);
      const std::string_view value = text.substr(equals + 1, length - equals - 2);
      if (key == "path") name = value;
      if (key == "size" && (!parse_integer(value, size.emplace()) || *size > kLargestSize))
        return false;
      sparse = sparse || key.starts_with("GNU.sparse.");
    }
    return true;
  }

  std::optional<std::string> name;
  std::optional<uint64_t> size;
  bool sparse = false;
};

void describe(Bytes header, uint64_t size, Extras extras, Member& member) {
  const char type = static_cast<char>(header[kType]);
  const std::string_view name = text_at(header, kName);
  const std::string_view prefix =
      text_at(header, kMagic) == "ustar" ? text_at(header, kPrefix) : "";
  member.name_may_be_cut = !extras.name && name.size() == kName.size;
  member.name = extras.name ? std::move(*extras.name)
                            : std::string(prefix).append(prefix.empty() ? "" : "/").append(name);
  member.regular = "07\0"sv.find(type) != std::string_view::npos && !extras.sparse;
  // Links, devices, folders and pipes have no data, whatever their size.
  member.size = type >= '1' && type <= '6' ? 0 : extras.size.value_or(size);
}

}  // namespace

bool is_header(Bytes bytes) {
  if (bytes.size() < kBlock) return false;
  const std::optional<uint64_t> stated = number_at(bytes, kChecksum);
  if (stated.value_or(0) == 0) return false;
  // The checksum counts itself as spaces. Old programs took the bytes as signed.
  uint32_t sum = ' ' * kChecksum.size, high = 0;
  for (const Bytes part : {bytes.first(kChecksum.offset), bytes.subspan(kType, kBlock - kType)}) {
    for (const uint8_t byte : part) {
      sum += byte;
      high += byte >> 7;
    }
  }
  return stated == sum || stated == sum - 256 * high;
}

Found read_member(Window& window, uint64_t offset, Member& member) {
  member.start = offset;
  Extras extras;
  for (size_t count = 0; count <= kMostExtras; ++count) {
    Bytes header = window.at(offset, kBlock);
    header = header.first(std::min(header.size(), kBlock));
    if (!is_header(header)) {
      if (count == 0 && std::ranges::all_of(header, [](uint8_t byte) { return byte == 0; }))
        return header.empty() ? Found::Nothing : Found::Zeros;
      return header.size() < kBlock ? Found::CutHeader : Found::BadHeader;
    }
    const std::optional<uint64_t> size = number_at(header, kSize);
    if (!size) return Found::BadHeader;
    const char type = static_cast<char>(header[kType]);
    offset += kBlock;
    if ("xXLK"sv.find(type) == std::string_view::npos) {
      member.data = offset;
      describe(header, *size, std::move(extras), member);
      return Found::Member;
    }
    if (*size > kLongestExtra) return Found::BadHeader;
    const std::string_view text = as_text(window.at(offset, *size)).substr(0, *size);
    if (text.size() < *size) return Found::CutHeader;
    if (type == 'L') extras.name = up_to_zero(text);
    if ((type == 'x' || type == 'X') && !extras.add_pax(text)) return Found::BadHeader;
    offset += padded(*size);
  }
  return Found::BadHeader;
}

std::optional<uint64_t> next_header(Window& window, uint64_t from, uint64_t limit) {
  while (from < limit) {
    const Bytes bytes = window.at(from, kBlock);
    if (bytes.size() < kBlock) break;
    const size_t count = std::min<uint64_t>(bytes.size() - kBlock + 1, limit - from);
    for (size_t i = 0; i < count; ++i) {
      // The oldest kind of header has no magic word, so it counts only on a block's start.
      const bool likely =
          (from + i) % kBlock == 0 || std::memcmp(&bytes[i + kMagic.offset], "ustar", 5) == 0;
      if (likely && is_header(bytes.subspan(i))) return from + i;
    }
    from += count;
  }
  return std::nullopt;
}

uint64_t end_of_zeros(Window& window, uint64_t offset, uint64_t limit) {
  while (offset < limit) {
    const std::string_view text = as_text(window.at(offset, 1)).substr(0, limit - offset);
    const size_t other = text.find_first_not_of('\0');
    offset += std::min(other, text.size());
    if (text.empty() || other != std::string_view::npos) break;
  }
  return offset;
}

std::optional<Name> split_name(std::string_view name) {
  const size_t base = name.rfind('/') + 1, dot = name.find('.', base);
  if (dot == std::string_view::npos || dot == base) return std::nullopt;
  std::string_view top = name.starts_with("./") ? name.substr(2) : name;
  top = top.substr(0, top.find('/'));
  if (top.size() >= 4 && top.starts_with("__") && top.ends_with("__")) return std::nullopt;
  Name parts{name.substr(0, dot), std::string(name.substr(dot + 1))};
  for (char& c : parts.extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return parts;
}

Coding coding_of(std::string_view extension) {
  extension.remove_prefix(extension.rfind('.') + 1);
  const auto among = [&](std::initializer_list<std::string_view> known) {
    return std::ranges::count(known, extension) > 0;
  };
  if (among(
          {"jpg", "jpeg", "png", "webp", "avif", "bmp", "gif", "tif", "tiff", "ppm", "pgm", "pbm"}))
    return Coding::Image;
  if (among({"cls", "cls2", "class", "count", "index", "inx"})) return Coding::Number;
  if (among({"txt", "text", "transcript", "json", "jsn"})) return Coding::Text;
  return extension == "npy" ? Coding::Npy : Coding::Unknown;
}

}  // namespace safeio::shards::tar
