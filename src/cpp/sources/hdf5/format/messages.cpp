#include "sources/hdf5/format/messages.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sources/hdf5/format/heaps.h"

namespace safeio::hdf5 {
namespace {

constexpr auto kFilterNames = std::to_array<std::pair<int, std::string_view>>({
    {1, "gzip"},
    {2, "shuffle"},
    {3, "fletcher32"},
    {4, "szip"},
    {5, "nbit"},
    {6, "scaleoffset"},
    {307, "bzip2"},
    {32000, "lzf"},
    {32001, "blosc"},
    {32004, "lz4"},
    {32008, "bitshuffle"},
    {32013, "zfp"},
    {32015, "zstd"},
    {32026, "blosc2"},
});

Buffer copy_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

/// The last of the `count` sides is the size of an element.
void parse_chunk_sides(Cursor& at, size_t count, size_t width, Layout& layout) {
  at.require(count > 0, "its chunks have no sides");
  layout.chunk.resize(count - 1);
  for (uint64_t& side : layout.chunk) side = at.number(width);
  layout.element_bytes = at.number(width);
}

void parse_new_chunks(Cursor& at, Layout& layout) {
  const uint8_t flags = at.byte(), count = at.byte();
  layout.raw_edges = (flags & 1) != 0;
  parse_chunk_sides(at, count, at.byte(), layout);
  const uint8_t index = at.byte();
  at.require(index >= Layout::Single && index <= Layout::Tree, "its chunks have an unknown index");
  layout.index = static_cast<Layout::Index>(index);
  if (index == Layout::Single && (flags & 2) != 0) {
    layout.size = at.length();
    layout.skipped = at.number(4);
  }
  at.skip(std::array{0, 0, 0, 1, 5, 6}.at(index));  // What the index's own header says too.
  layout.address = at.address();
}

}  // namespace

Space parse_space(Bytes message, Widths widths) {
  Cursor at(message, widths, "description of a shape");
  const unsigned version = at.version(1, 2);
  Space space{Dims(at.byte())};
  at.require(space.shape.size() <= kMostAxes, "it has over 32 axes");
  const bool bounded = (at.byte() & 1) != 0;
  space.null = at.byte() == 2 && version == 2;
  if (version == 1) at.skip(4);
  for (uint64_t& side : space.shape) side = at.length();
  for (const uint64_t side : space.shape) {
    space.most.push_back(bounded ? at.number_or_none(widths.length) : side);
    at.require(side <= space.most.back(), "a side is longer than its own maximum");
  }
  return space;
}

Layout parse_layout(Bytes message, Widths widths) {
  Cursor at(message, widths, "description of a dataset's storage");
  const unsigned version = at.version(1, 5);
  const size_t old_sides = version < 3 ? at.byte() : 0;
  const uint8_t kind = at.byte();
  at.require(kind <= (version < 4 ? Layout::Chunked : Layout::Virtual),
             "it is of an unknown class");
  Layout layout{static_cast<Layout::Kind>(kind)};
  if (version < 3) {
    at.skip(5);
    if (kind != Layout::Compact) layout.address = at.address();
    kind == Layout::Chunked ? parse_chunk_sides(at, old_sides, 4, layout) : at.skip(4 * old_sides);
    if (kind == Layout::Compact) layout.bytes = copy_of(at.take(at.number(4)));
  } else if (kind == Layout::Compact) {
    layout.bytes = copy_of(at.take(at.number(2)));
  } else if (kind == Layout::Contiguous) {
    layout.address = at.address();
    layout.size = at.length();
  } else if (kind == Layout::Virtual) {
    layout.bytes = copy_of(at.take(widths.address + 4));
  } else if (version == 3) {
    const size_t count = at.byte();
    layout.address = at.address();
    parse_chunk_sides(at, count, 4, layout);
  } else {
    parse_new_chunks(at, layout);
  }
  return layout;
}

std::vector<Filter> parse_filters(Bytes message) {
  if (message.empty()) return {};
  Cursor at(message, {}, "list of a dataset's filters");
  const bool old = at.version(1, 2) == 1;
  std::vector<Filter> filters(at.byte());
  at.require(filters.size() <= 32, "it has over 32");
  if (old) at.skip(6);
  for (Filter& filter : filters) {
    filter.id = static_cast<int>(at.number(2));
    const uint64_t name_bytes = old || filter.id >= 256 ? at.number(2) : 0;
    at.skip(2);
    const uint64_t count = at.number(2);
    const std::string_view name = as_text(at.take(name_bytes));
    for (uint64_t i = 0; i < count; ++i) filter.values.push_back(at.number(4));
    if (old) at.skip(count % 2 * 4);
    const auto* known =
        std::ranges::find(kFilterNames, filter.id, [](auto pair) { return pair.first; });
    filter.name = known != kFilterNames.end() ? known->second : name.substr(0, name.find('\0'));
    if (filter.name.empty()) filter.name = cat("filter ", filter.id);
  }
  return filters;
}

Buffer fill_value_of(Access& access, const Object& dataset) {
  constexpr int kNever = 1;
  const bool old = !dataset.has(Message::Fill);
  const Buffer message = dataset.first(access, old ? Message::OldFill : Message::Fill);
  if (message.empty()) return {};
  Cursor at(message, {}, "fill value");
  if (!old && at.version(1, 3) == 3) {
    if (const uint8_t flags = at.byte(); (flags & 0x20) == 0 || (flags >> 2 & 3) == kNever)
      return {};
  } else if (!old) {
    if (const Bytes flags = at.take(3); flags[1] == kNever || flags[2] == 0) return {};
  }
  const auto size = static_cast<int32_t>(at.number(4));
  return copy_of(at.take(std::max(size, 0)));
}

std::vector<ExternalRun> external_runs_of(Access& access, const Object& dataset) {
  const Volume& volume = dataset.handle.volume;
  const Buffer message = dataset.first(access, Message::ExternalFiles);
  Cursor at(message, volume.widths, "list of external files");
  at.version(1, 1);
  at.skip(5);
  std::vector<ExternalRun> runs(at.number(2));
  LocalHeap names(access, volume, at.address());
  for (ExternalRun& run : runs) run = {names.text(at.length()), at.length(), at.length()};
  return runs;
}

Attributes attributes_of(Access& access, const Object& object,
                         std::span<const std::string_view> wanted) {
  const Volume& volume = object.handle.volume;
  Attributes found;
  object.for_each(access, Message::Attribute, [&](Bytes message) {
    Cursor at(message, volume.widths, "attribute");
    const unsigned version = at.version(1, 3);
    const uint8_t flags = at.byte();
    const uint64_t name_bytes = at.number(2), type_bytes = at.number(2), space_bytes = at.number(2);
    if (version == 3) at.skip(1);
    const auto next = [&](uint64_t size) { return at.take(version == 1 ? padded(size) : size); };
    const auto inner = [&](uint64_t size, Message kind, uint8_t flag) {
      const bool shared = version > 1 && (flags & flag) != 0;
      return shared ? shared_message(access, volume, kind, next(size)) : copy_of(next(size));
    };
    const std::string_view name = Cursor(next(name_bytes), {}, "attribute").text();
    if (std::ranges::count(wanted, name) == 0) return;
    Attribute attribute{parse_datatype(inner(type_bytes, Message::Datatype, 1), volume.widths),
                        parse_space(inner(space_bytes, Message::Dataspace, 2), volume.widths)};
    if (!attribute.space.null)
      attribute.bytes = copy_of(at.take(hdf5::volume(attribute.space.shape, attribute.type.size)));
    found.emplace(name, std::move(attribute));
  });
  return found;
}

}  // namespace safeio::hdf5
