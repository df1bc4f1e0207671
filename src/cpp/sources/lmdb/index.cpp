#include "sources/lmdb/index.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "base/interrupt.h"

namespace safeio::lmdb {
namespace {

constexpr uint16_t kBranchPage = 0x01, kLeafPage = 0x02, kOverflowPage = 0x04, kPageKinds = 0x6F;
constexpr uint16_t kOverflowNode = 0x01, kDatabaseNode = 0x02;
constexpr size_t kNodeHead = 8;
constexpr int kDeepest = 32;  // LMDB's own cursors go no deeper.

size_t even(size_t number) { return number + number % 2; }

uint16_t page_kind(const Header& header, const uint8_t* page) {
  return load<uint16_t>(page + header.page_head() - 6) & kPageKinds;
}

struct Node {
  uint64_t number;  ///< In a leaf, the value's size. In a branch, the child page.
  uint16_t flags;
  std::string_view key;
  size_t value, end;  ///< In the page.
};

/// A branch or a leaf. Its head is followed by its nodes' places, and the nodes fill its end.
class Page {
 public:
  Page(const Header& header, Bytes bytes, uint64_t number)
      : header_(header), bytes_(bytes), kind_(page_kind(header, bytes.data())) {
    const size_t head = header.page_head(), base = header.modern ? head : 0;
    const size_t places_end = base + load<uint16_t>(&bytes[head - 4]);
    if (load<uint64_t>(bytes.data()) != number || (kind_ != kBranchPage && kind_ != kLeafPage) ||
        places_end > bytes.size()) {
      return;
    }
    for (size_t at = head; at + 2 <= places_end; at += 2)
      starts_.push_back(base + load<uint16_t>(&bytes[at]));
    sorted_ = starts_;
    std::ranges::sort(sorted_);
    free_start_ = places_end;
  }

  /// Its nodes' places, in the order of the keys. A damaged page has none.
  [[nodiscard]] const std::vector<size_t>& starts() const { return starts_; }
  [[nodiscard]] bool is_leaf() const { return kind_ == kLeafPage; }

  /// Nodes lie back to back, so a sound one ends where another starts. That other's own place may
  /// be what is damaged, and then the one after it tells.
  [[nodiscard]] std::optional<Node> sound_node(size_t start) const {
    const std::optional<Node> node = parse(start);
    if (!node ||
        std::ranges::upper_bound(sorted_, start) - std::ranges::lower_bound(sorted_, start) > 1)
      return std::nullopt;
    if (is_boundary(node->end)) {
      return claims_others(start, node->end) ? std::nullopt : node;
    }
    const std::optional<Node> next = parse(node->end);
    return next && is_boundary(next->end) && !claims_others(start, node->end) ? node : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_boundary(size_t at) const {
    return at == bytes_.size() || std::ranges::binary_search(sorted_, at);
  }

  /// One stray place within a node may be the damaged one, but not if a sound node starts there.
  [[nodiscard]] bool claims_others(size_t start, size_t end) const {
    const auto next = std::ranges::upper_bound(sorted_, start);
    if (next == sorted_.end() || *next >= end) return false;
    if (next + 1 != sorted_.end() && next[1] < end) return true;
    const std::optional<Node> inner = parse(*next);
    return inner && inner->end == end;
  }

  [[nodiscard]] std::optional<Node> parse(size_t start) const {
    if (start < free_start_ || start + kNodeHead > bytes_.size()) return std::nullopt;
    const size_t key = start + kNodeHead, key_size = load<uint16_t>(&bytes_[start + 6]);
    Node node{load<uint32_t>(&bytes_[start]),
              load<uint16_t>(&bytes_[start + 4]),
              {},
              key + (header_.modern ? even(key_size) : key_size),
              0};
    const size_t link = header_.modern ? 24 : 8;
    const size_t held = !is_leaf() ? 0 : node.flags == kOverflowNode ? link : node.number;
    node.end = even(node.value + held);
    if (node.end > bytes_.size() || (is_leaf() && (key_size == 0 || node.flags > kDatabaseNode)))
      return std::nullopt;
    node.key = as_text(bytes_.subspan(key, key_size));
    if (!is_leaf()) node.number |= uint64_t{node.flags} << 32;
    return node;
  }

  const Header& header_;
  Bytes bytes_;
  uint16_t kind_;
  size_t free_start_ = 0;
  std::vector<size_t> starts_, sorted_;
};

class Walk {
 public:
  Walk(const File& file, Index& index) : file_(file), index_(index), header_(index.header) {}

  void visit(uint64_t number, uint64_t linked_at, int depth) {  // NOLINT(misc-no-recursion)
    poll_interrupt();
    if (!within_file(number, header_.page_size) || depth > kDeepest || !seen_.insert(number).second)
      return add({.offset = linked_at, .kind = Kind::BadPage});
    const uint64_t offset = number * header_.page_size;
    std::vector<uint8_t> bytes(header_.page_size);
    file_.read(offset, bytes.data(), bytes.size());
    const Page page(header_, bytes, number);
    if (page.starts().empty()) return add({.offset = offset, .kind = Kind::BadPage});
    for (const size_t start : page.starts()) {
      const std::optional<Node> node = page.sound_node(start);
      if (!node) {
        add({.offset = offset, .kind = page.is_leaf() ? Kind::BadNode : Kind::BadPage});
      } else if (page.is_leaf()) {
        add(entry_of(*node, offset, bytes), node->key);
      } else {
        visit(node->number, offset + start, depth + 1);
      }
    }
  }

  uint64_t found = 0;            ///< Keys.
  bool damaged = false;          ///< Whether some entry stands for damage.
  bool left_the_file = false;    ///< Whether a link led past the file's end.
  std::optional<size_t> unruly;  ///< The first position whose key does not rise.

 private:
  bool within_file(uint64_t page, uint64_t bytes) {
    const bool within = page < file_.size() / header_.page_size + 1 &&
                        page * header_.page_size + bytes <= file_.size();
    left_the_file |= !within;
    return within;
  }

  Entry entry_of(const Node& node, uint64_t page_offset, Bytes page) {
    const auto size = static_cast<uint32_t>(node.number);
    if (node.flags != kOverflowNode) {
      return {page_offset + node.value, 0, size, node.flags == 0 ? Kind::Inline : Kind::Database};
    }
    const auto first = load<uint64_t>(&page[node.value]);
    if (!within_file(first, header_.page_head() + size))
      return {.offset = page_offset, .kind = Kind::BadNode};
    return {first * header_.page_size, 0, size, Kind::Overflow};
  }

  void add(Entry entry, std::string_view key = {}) {
    std::deque<Entry>& entries = index_.entries;
    if (entry.kind == Kind::BadNode || entry.kind == Kind::BadPage) {
      damaged = true;
      // A damaged span takes one position.
      if (key.empty() && !entries.empty() && index_.key(entries.size() - 1).empty()) return;
    }
    if (!key.empty()) {
      ++found;
      if (!unruly && !entries.empty() && key <= index_.key(entries.size() - 1))
        unruly = entries.size();
    }
    index_.keys += key;
    entry.key_end = index_.keys.size();
    entries.push_back(entry);
  }

  const File& file_;
  Index& index_;
  const Header& header_;
  std::unordered_set<uint64_t> seen_;
};

/// Nothing tells which of two records that lead to one value is the damaged one.
void mark_shared(std::deque<Entry>& entries) {
  std::vector<Entry*> large;
  for (Entry& entry : entries) {
    if (entry.kind == Kind::Overflow) large.push_back(&entry);
  }
  std::ranges::sort(large, {}, [](const Entry* entry) { return entry->offset; });
  for (size_t i = 1; i < large.size(); ++i) {
    if (large[i]->offset == large[i - 1]->offset)
      large[i]->kind = large[i - 1]->kind = Kind::Shared;
  }
}

Error damage(std::string_view what) {
  return {ErrorKind::Format, cat("the database is damaged: ", what), "copy or write it again"};
}

}  // namespace

Index::Index(const File& file, std::vector<Notice>& notices) : header(read_header(file, notices)) {
  if (header.root == Header::kNoPage) {
    throw Error(ErrorKind::Format, "the database has no entries",
                "check that the program that wrote it committed its transaction");
  }
  Walk walk(file, *this);
  walk.visit(header.root, 0, 1);
  file.check_unchanged();
  if (const uint64_t pages = file.size() / header.page_size; pages <= header.last_page) {
    const std::string cut = cat("is cut short: it has ", with_commas(pages), " of its ",
                                with_commas(header.last_page + 1), " pages");
    if (walk.left_the_file)
      throw Error(ErrorKind::Format, "the database " + cut, "copy or unpack it again");
    // LMDB itself leaves a file short if its last pages were freed before they were written.
    if (header.free_root >= pages || file.size() % header.page_size != 0)
      notices.push_back(
          {"cut short", cat(file.path(), " ", cut, ", but no record needs the rest")});
  }
  if (walk.found == 0) throw damage("no page of records can be reached from its root");
  mark_shared(entries);
  lost = header.records - std::min(walk.found, header.records);
  if (lost > 0 && !walk.damaged) entries.push_back({0, keys.size(), 0, Kind::Missing});
  if (walk.found > header.records) {
    notices.push_back(
        {"count", cat(file.path(), " is damaged: it has ", with_commas(walk.found),
                      " records, but its header counts ", with_commas(header.records))});
  }
  constexpr uint16_t kOtherOrders = 0x02 | 0x08;  // Reversed keys, and integers.
  if (walk.unruly && (header.tree_flags & kOtherOrders) == 0) {
    notices.push_back({"order", cat("the key ", quote(key(*walk.unruly)), " of ", file.path(),
                                    " is out of order, so it or the one before may be damaged")});
  }
}

void Index::require_value(const Entry& entry) const {
  if (entry.kind == Kind::Inline || entry.kind == Kind::Overflow) return;
  const std::string in_all = cat("; of the ", with_commas(header.records), " records that its ",
                                 "header counts, ", with_commas(lost), " cannot be found");
  switch (entry.kind) {
    case Kind::Database:
      throw Error(ErrorKind::Schema, "this key names a database within the file, and no record",
                  "Caffe keeps its records in the unnamed database; copy them there");
    case Kind::Shared:
      throw damage("two records lead to this one value");
    case Kind::BadNode:
      throw damage("this record's key or place is unreadable" + (lost > 0 ? in_all : ""));
    case Kind::BadPage:
      throw damage("a page of its tree is unreadable" + in_all);
    default:
      throw damage("its tree ends early" + in_all);
  }
}

void Index::check_head(const Entry& entry, const uint8_t* head) const {
  if (entry.kind != Kind::Overflow) return;
  const uint64_t pages = load<uint32_t>(head + header.page_head() - 4);
  if (load<uint64_t>(head) != entry.offset / header.page_size ||
      page_kind(header, head) != kOverflowPage ||
      pages * header.page_size < header.page_head() + entry.size) {
    throw damage("this record leads to a page that does not start its value");
  }
}

}  // namespace safeio::lmdb
