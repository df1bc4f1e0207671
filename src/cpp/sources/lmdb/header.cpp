#include "sources/lmdb/header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "io/sniff.h"

namespace safeio::lmdb {
namespace {

constexpr uint32_t kMagic = 0xBEEFC0DE, kSmallestPage = 256, kLargestPage = 1 << 16;
constexpr size_t kHeaderBytes = 160;

std::optional<Header> parse(Bytes page, bool modern) {
  Header header{.modern = modern};
  if (page.size() < kHeaderBytes) return std::nullopt;
  const uint8_t* at = &page[header.page_head()];
  if (load<uint32_t>(at) != kMagic || load<uint32_t>(at + 4) != (modern ? 3 : 1))
    return std::nullopt;
  // The tree of free pages comes first, and two of its members serve the whole file.
  const uint8_t *free_pages = at + 24, *tree = free_pages + 48;
  header.page_size = load<uint32_t>(free_pages);
  header.file_flags = load<uint16_t>(free_pages + 4);
  header.free_root = load<uint64_t>(free_pages + 40);
  header.tree_flags = load<uint16_t>(tree + 4);
  header.records = load<uint64_t>(tree + 32);
  header.root = load<uint64_t>(tree + 40);
  header.last_page = load<uint64_t>(tree + 48);
  header.commit = load<uint64_t>(tree + 56);
  const uint32_t size = header.page_size;
  if (!std::has_single_bit(size) || size < kSmallestPage || size > kLargestPage)
    return std::nullopt;
  return header;
}

std::optional<Header> header_at(FileWindow& window, uint64_t offset) {
  const Bytes page = window.at(offset, kHeaderBytes);
  const std::optional<Header> old = parse(page, false);
  return old ? old : parse(page, true);
}

/// It is looked for, so that it can stand in for a damaged first one.
std::optional<Header> second_header(FileWindow& window) {
  for (uint32_t size = kSmallestPage; size <= kLargestPage; size *= 2) {
    if (auto header = header_at(window, size); header && header->page_size == size) return header;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_start(Bytes start) {
  if (!has_signature(start)) {
    throw Error(ErrorKind::Format, cat("expected an LMDB database, but found ", describe(start)),
                "give data.mdb, or the folder that holds it");
  }
  if (start.size() < kHeaderBytes) {
    throw Error(ErrorKind::Format, "the database is cut short, within its header",
                "copy or unpack it again");
  }
  throw Error(ErrorKind::Format,
              "the database's header is damaged, or is not that of LMDB 0.9 or 1.0 on a 64-bit "
              "little-endian machine",
              "copy it again; mdb_dump and mdb_load move a database between kinds of machine");
}

/// Commits take the two headers in turns, and a file never loses pages.
Header later(const Header& first, const Header& second, bool& doubtful) {
  const auto& [earlier, latest] = std::minmax(
      first, second, [](const Header& a, const Header& b) { return a.commit < b.commit; });
  doubtful = latest.commit - earlier.commit > 1 || latest.last_page < earlier.last_page ||
             (latest.commit == earlier.commit && latest.root != earlier.root);
  return doubtful && earlier.records > latest.records ? earlier : latest;
}

}  // namespace

bool has_signature(Bytes start) {
  constexpr std::array<size_t, 4> kPlaces{12, 16, 20, 24};
  return std::ranges::any_of(kPlaces, [&](size_t at) {
    return at + 4 <= start.size() &&
           (load<uint32_t>(&start[at]) == kMagic || load_be32(&start[at]) == kMagic);
  });
}

Header read_header(const File& file, std::vector<Notice>& notices) {
  constexpr uint16_t kRepeatedKeys = 0x04, kEncrypted = 0x2000;
  FileWindow window(file);
  const std::optional<Header> second = second_header(window);
  std::optional<Header> first = header_at(window, 0);
  if (first && second && first->page_size != second->page_size) first.reset();
  bool doubtful = true;
  Header header;
  if (first && second) {
    header = later(*first, *second, doubtful);
  } else if (first || second) {
    header = first ? *first : *second;
  } else {
    refuse_start(window.at(0, kSmallestPage));
  }
  if (file.size() < 2 * uint64_t{header.page_size}) {
    throw Error(ErrorKind::Format, "the database is cut short, within its header",
                "copy or unpack it again");
  }
  if (doubtful && header.root == Header::kNoPage) {
    throw Error(ErrorKind::Format, "the header of the database's last commit is damaged",
                "copy it again");
  }
  if (doubtful) {
    notices.push_back({"header", cat("one of the two headers of ", file.path(), " is damaged, so ",
                                     "the records of its last commit may be missing")});
  }
  // The first page ends with the size of each page's checksum.
  if (header.modern && ((header.file_flags & kEncrypted) != 0 ||
                        load<uint16_t>(window.at(header.page_size - 2, 2).data()) != 0)) {
    throw Error(ErrorKind::Format, "the database's pages are encrypted, or have checksums",
                "copy its records into a plain database");
  }
  if ((header.tree_flags & kRepeatedKeys) != 0) {
    throw Error(ErrorKind::Schema, "the database has several values for a key (dupsort)",
                "copy its records into a plain database");
  }
  return header;
}

}  // namespace safeio::lmdb
