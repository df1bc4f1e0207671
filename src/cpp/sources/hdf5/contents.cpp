#include "sources/hdf5/contents.h"

#include <algorithm>

#include "sources/hdf5/values.h"

namespace safeio::hdf5 {
namespace {

/// Returns `read(item, bench)` for a dataset that must be there in full.
template <class Read>
auto read_whole(const std::string& path, const std::string& name, const Limits& limits,
                const Read& read) {
  Files files(limits);
  Workbench bench(files);
  Tree tree(bench);
  return at_place(bench, {.path = path, .dataset = name}, [&] {
    const Item item = open_item(tree, path, name, false);
    check_whole_size(item, limits);
    auto result = read(item.dataset, item.element, bench);
    if (files.unwritten() != nullptr)
      throw Error(ErrorKind::Format, "some of the dataset was never written",
                  "write the file again");
    return result;
  });
}

}  // namespace

std::optional<Item> item_of(Tree& tree, const Tree::Found& found, const std::string& name,
                            bool unpack) {
  if (!found.node->has_data) return std::nullopt;
  const size_t cut = found.rest.empty() ? 0 : found.rest.size() + 1;
  Dataset dataset(tree.access, found.node->object,
                  name.substr(0, name.size() - std::min(cut, name.size())));
  std::optional<Element> element = Element::of(dataset, found.rest, unpack);
  if (!element) return std::nullopt;
  return Item{std::move(dataset), *std::move(element), !found.rest.empty()};
}

Item open_item(Tree& tree, const std::string& path, const std::string& name, bool unpack) {
  std::optional<Item> item = item_of(tree, tree.find(tree.root(path), name), name, unpack);
  if (!item) throw Error(ErrorKind::Schema, cat("the file has no dataset ", quote(name)));
  if (const std::string& what = item->element.refusal; !what.empty())
    throw Error(ErrorKind::Schema, cat("the dataset holds ", what, ", not numbers"));
  item->dataset.prepare(tree);
  return *std::move(item);
}

void check_whole_size(const Item& item, const Limits& limits) {
  uint64_t bytes = std::max(item.element.bytes(), item.dataset.type.size);
  for (const uint64_t side : item.dataset.shape())
    bytes = times(bytes, std::max<uint64_t>(side, 1));
  if (bytes <= limits.record_bytes) return;
  throw_past_limit(cat(quote(item.dataset.name), " has ", with_commas(bytes), " bytes"),
                   "record_bytes", limits.record_bytes);
}

void describe(
    const std::string& path, const std::optional<std::vector<std::string>>& names, bool unpack,
    const Limits& limits,
    const std::function<void(const std::string&, const Item*, const std::string&)>& visit) {
  Files files(limits);
  Access access(files);
  Tree tree(access);
  const Handle root = tree.root(path);
  const auto describe_one = [&](const std::string& name) {
    std::optional<Item> item = item_of(tree, tree.find(root, name), name, unpack);
    if (!item) return false;
    Dataset& dataset = item->dataset;
    if (dataset.layout.kind == Layout::Virtual && std::ranges::count(dataset.space.most, kNone) > 0)
      dataset.prepare(tree);
    visit(name, &*item, item->element.refusal);
    item->member = true;
    for (const std::string& member :
         names ? std::vector<std::string>() : members_of(dataset.type)) {
      item->element = Element::of(dataset, member, unpack).value_or(item->element);
      visit(cat(name, "/", member), &*item, item->element.refusal);
    }
    return true;
  };
  for (const std::string& name :
       names ? *names : at_place(access, {.path = path}, [&] { return tree.names(root); })) {
    try {
      at_place(access, {.path = path, .dataset = name}, [&] { return describe_one(name); });
    } catch (const Error& error) {
      if (names || !error.skippable()) throw;
      visit(name, nullptr, error.cause);
    }
  }
}

Array read_array(const std::string& path, const std::string& name, const Limits& limits) {
  return read_whole(
      path, name, limits, [](const Dataset& dataset, const Element& element, Workbench& bench) {
        if (element.text) throw Error(ErrorKind::Schema, "the dataset holds strings, not numbers");
        if (element.varying) throw Error(ErrorKind::Schema, "the dataset's rows vary in length");
        Array array{element.dtype, dataset.shape(),
                    Buffer(volume(dataset.shape(), element.bytes()))};
        array.shape.insert(array.shape.end(), element.cell.begin(), element.cell.end());
        read_numbers(dataset, element, dataset.whole(), array.bytes.data(), bench);
        return array;
      });
}

std::string read_text(const std::string& path, const std::string& name, const Limits& limits) {
  return read_whole(
      path, name, limits, [](const Dataset& dataset, const Element& element, Workbench& bench) {
        if (!element.text || volume(dataset.shape(), volume(element.cell)) != 1)
          throw Error(ErrorKind::Schema, "the dataset does not hold one string");
        Scratch memory;
        const std::string_view text = as_text(
            read_strings(dataset, element, dataset.whole(), dataset.shape(), {}, &memory, bench));
        return std::string(text.substr(0, text.find('\0')));
      });
}

}  // namespace safeio::hdf5
