#include "sources/hdf5/format/object.h"

#include <algorithm>
#include <memory>
#include <set>

#include "sources/hdf5/format/btree2.h"
#include "sources/hdf5/format/fractal_heap.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kObjectHeader = "object header", kShared = "table of shared messages";
constexpr uint8_t kIsShared = 2, kMustBeKnown = 0x80;
constexpr uint64_t kLastKnown = static_cast<uint64_t>(Message::CacheImage);

Buffer from_shared_heap(Access& access, const Volume& volume, Message kind, Bytes id) {
  const Buffer message = Object(access, {volume, volume.extension}).own(Message::SharedTable);
  Cursor header(message, volume.widths, kShared);
  header.version(0, 0);
  const uint64_t address = header.address(), count = header.byte();
  const auto table =
      access.checked(volume, address, 8 + count * (14 + 2 * volume.widths.address), kShared);
  for (Cursor at(Bytes(*table).subspan(4), volume.widths, kShared);;) {
    at.skip(2);
    const uint64_t kinds = at.number(2);
    at.skip(10 + volume.widths.address);
    const uint64_t heap = at.address();
    const auto bit = static_cast<unsigned>(kind == Message::OldFill ? Message::Fill : kind);
    if ((kinds >> bit & 1) != 0) return FractalHeap(access, volume, heap).get(id);
  }
}

}  // namespace

Object::Object(Access& access, const Handle& handle) : handle(handle) {
  const Volume& volume = handle.volume;
  const Buffer start = access.read_up_to(volume, handle.address, 40, kObjectHeader);
  Cursor at(start, volume.widths, kObjectHeader);
  const bool old = !as_text(start).starts_with("OHDR");
  bool ordered = false;
  uint64_t total = 0;
  if (old) {
    at.require(at.byte() == 1, "its signature is wrong");
    at.skip(7);
    const Buffer bytes = access.read(volume, handle.address + 16, at.number(4), kObjectHeader);
    add_messages({bytes, volume.widths, kObjectHeader}, old, ordered);
  } else {
    at.skip(4);
    at.version(2, 2);
    const uint8_t flags = at.byte();
    ordered = (flags & 4) != 0;
    at.skip(((flags & 0x20) != 0 ? 16 : 0) + ((flags & 0x10) != 0 ? 4 : 0));
    const uint64_t size = std::min(at.number(1 << (flags & 3)), volume.size);
    const size_t prefix = start.size() - at.left();
    const Buffer bytes = access.read(volume, handle.address, prefix + size + 4, kObjectHeader);
    verify_checksum(bytes, kObjectHeader);
    add_messages({Bytes(bytes).subspan(prefix, size), volume.widths, kObjectHeader}, old, ordered);
  }
  std::set<uint64_t> seen;
  for (size_t i = 0; i < entries_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    if (entries_[i].kind != Message::Continuation) continue;
    Cursor place(entries_[i].bytes, volume.widths, kObjectHeader);
    const uint64_t address = place.address();
    const Buffer bytes = access.read(volume, address, place.length(), kObjectHeader);
    at.require(seen.insert(address).second && (total += bytes.size()) <= volume.size, "it loops");
    Cursor more(bytes, volume.widths, kObjectHeader);
    if (!old) {
      verify_checksum(bytes, kObjectHeader);
      more = {Bytes(bytes).first(bytes.size() - 4), volume.widths, kObjectHeader};
      more.signature("OCHK");
    }
    add_messages(more, old, ordered);
  }
  at.require(
      is_group() || is_dataset() || has(Message::Datatype) || handle.address == volume.extension,
      "it describes neither a group nor a dataset");
}

void Object::add_messages(Cursor at, bool old, bool ordered) {
  const size_t extra = old ? 3 : ordered ? 2 : 0;
  while (at.left() >= (old ? 5 : 4) + extra) {
    const uint64_t kind = at.number(old ? 2 : 1), size = at.number(2);
    const uint8_t flags = at.byte();
    at.skip(extra);
    at.require(!old || size % 8 == 0, "a message in it is not aligned");
    at.require(kind <= kLastKnown || (flags & kMustBeKnown) == 0, "it has an unknown message");
    const Bytes bytes = at.take(size);
    if (kind == 0 || kind > kLastKnown) continue;
    entries_.push_back(
        {static_cast<Message>(kind), (flags & kIsShared) != 0, {bytes.begin(), bytes.end()}});
  }
}

bool Object::has(Message kind) const {
  return std::ranges::count(entries_, kind, &Entry::kind) > 0;
}

Buffer Object::first(Access& access, Message kind) const {
  const auto found = std::ranges::find(entries_, kind, &Entry::kind);
  if (found == entries_.end() || !found->shared) return own(kind);
  return shared_message(access, handle.volume, kind, found->bytes);
}

Buffer Object::own(Message kind) const {
  const auto found = std::ranges::find(entries_, kind, &Entry::kind);
  return found == entries_.end() || found->shared ? Buffer() : found->bytes;
}

void Object::for_each(Access& access, Message kind, const std::function<void(Bytes)>& visit) const {
  const Volume& volume = handle.volume;
  for (const Entry& entry : entries_) {
    if (entry.kind != kind) continue;
    entry.shared ? visit(shared_message(access, volume, kind, entry.bytes)) : visit(entry.bytes);
  }
  const bool links = kind == Message::Link;
  const Buffer info = first(access, links ? Message::LinkInfo : Message::AttributeInfo);
  if (info.empty()) return;
  Cursor at(info, volume.widths, kObjectHeader);
  at.version(0, 0);
  if ((at.byte() & 1) != 0) at.skip(links ? 8 : 2);
  const uint64_t heap_address = at.address();
  if (heap_address == kNone) return;
  FractalHeap heap(access, volume, heap_address);
  BTree2(access, volume, at.address(), "index of links or attributes")
      .for_each(access, [&](Cursor record) {
        if (links) record.skip(4);
        const Bytes id = record.take(links ? record.left() : 8);
        const bool shared = !links && (record.byte() & kIsShared) != 0;
        visit(shared ? from_shared_heap(access, volume, kind, id) : heap.get(id));
      });
}

Buffer shared_message(Access& access, const Volume& volume, Message kind, Bytes reference) {
  Cursor at(reference, volume.widths, kObjectHeader);
  const unsigned version = at.version(1, 3);
  if (at.byte() == 1 && version == 3) return from_shared_heap(access, volume, kind, at.take(8));
  if (version == 1) at.skip(6 + volume.widths.length);
  return Object(access, {volume, at.address()}).own(kind);
}

}  // namespace safeio::hdf5
