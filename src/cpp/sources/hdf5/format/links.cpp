#include "sources/hdf5/format/links.h"

#include <algorithm>

#include "sources/hdf5/format/heaps.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kLinkList = "list of a group's links";

Link parse_link(Cursor at) {
  constexpr uint8_t kHard = 0, kSoft = 1, kExternal = 64;
  at.version(1, 1);
  const uint8_t flags = at.byte(), kind = (flags & 8) != 0 ? at.byte() : kHard;
  at.skip(((flags & 4) != 0 ? 8 : 0) + ((flags & 16) != 0 ? 1 : 0));
  Link link{std::string(as_text(at.take(at.number(1 << (flags & 3)))))};
  if (kind == kHard) {
    link.address = at.address();
  } else if (kind == kSoft) {
    link.target = as_text(at.take(at.number(2)));
  } else if (kind == kExternal) {
    at.skip(3);
    link.file = at.text();
    link.target = at.text();
  }
  return link;
}

void add_symbols(Access& access, const Volume& volume, uint64_t address, LocalHeap& names,
                 std::vector<Link>& links) {
  const Widths widths = volume.widths;
  const Buffer start = access.read(volume, address, 8, kLinkList);
  Cursor header(start, widths, kLinkList);
  header.signature("SNOD");
  header.skip(2);
  const uint64_t size = header.number(2) * (widths.length + widths.address + 24);
  header.require(size > 0, "a node of it is empty");
  const Buffer entries = access.read(volume, address + 8, size, kLinkList);
  for (Cursor at(entries, widths, kLinkList); at.left() > 0; at.skip(12)) {
    Link link{names.text(at.length()), at.address()};
    at.require(!link.name.empty(), "a link has no name");
    const bool soft = at.number(4) == 2;
    at.skip(4);
    const uint64_t offset = at.number(4);
    if (soft) link.target = names.text(offset);
    links.push_back(std::move(link));
  }
}

/// The older groups: a B-tree of version 1, whose leaves are tables of symbols.
void add_symbol_table(Access& access, const Volume& volume, Cursor table,
                      std::vector<Link>& links) {
  const Widths widths = volume.widths;
  std::vector<uint64_t> todo{table.address()};
  LocalHeap names(access, volume, table.address());
  for (uint64_t total = 0; !todo.empty();) {
    const uint64_t address = todo.back();
    todo.pop_back();
    const Buffer start = access.read(volume, address, 8, kLinkList);
    Cursor header(start, widths, kLinkList);
    header.signature({"TREE\0", 5});
    const bool leaf = header.byte() == 0;
    const uint64_t size = header.number(2) * (widths.length + widths.address);
    header.require((total += size) <= volume.size, "it loops");
    const Buffer children = access.read(volume, address + 8 + 2 * widths.address, size, kLinkList);
    for (Cursor at(children, widths, kLinkList); at.left() > 0;) {
      at.length();
      leaf ? add_symbols(access, volume, at.address(), names, links) : todo.push_back(at.address());
    }
  }
}

}  // namespace

std::vector<Link> links_of(Access& access, const Object& group) {
  const Volume& volume = group.handle.volume;
  std::vector<Link> links;
  if (group.has(Message::SymbolTable)) {
    const Buffer table = group.first(access, Message::SymbolTable);
    add_symbol_table(access, volume, {table, volume.widths, kLinkList}, links);
  } else {
    group.for_each(access, Message::Link, [&](Bytes bytes) {
      links.push_back(parse_link({bytes, volume.widths, kLinkList}));
    });
  }
  std::ranges::sort(links, {}, &Link::name);
  if (std::ranges::adjacent_find(links, {}, &Link::name) != links.end())
    throw_damaged(kLinkList, "two links have the same name");
  return links;
}

}  // namespace safeio::hdf5
