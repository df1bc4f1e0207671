#include "sources/hdf5/group_source.h"

#include <algorithm>
#include <array>
#include <set>

#include "sources/hdf5/values.h"

namespace safeio::hdf5 {
namespace {

using Shape = std::vector<int64_t>;

Shape shape_of(const Item& item) {
  const Element& element = item.element;
  Dims sides = item.dataset.shape();
  if (element.text) {
    sides = text_shape(item.dataset, element, sides);
    return {sides.begin(), sides.end()};
  }
  if (element.varying && volume(sides) != 1)
    throw Error(ErrorKind::Schema, "the dataset holds several sequences of varying length");
  if (element.varying) sides = {static_cast<uint64_t>(Field::kVarying)};
  sides.insert(sides.end(), element.cell.begin(), element.cell.end());
  return {sides.begin(), sides.end()};
}

bool is_pixels(const Item& item, const Shape& shape) {
  return item.element.dtype == kUInt8 && !item.element.text && !item.element.varying &&
         (shape.size() == 2 || (shape.size() == 3 && (shape[2] == 1 || shape[2] == 3)));
}

bool fits(const Shape& shape, const Shape& wanted) {
  if (shape.size() != wanted.size()) return false;
  const int skip = !wanted.empty() && wanted[0] == Field::kVarying ? 1 : 0;
  return std::equal(shape.begin() + skip, shape.end(), wanted.begin() + skip);
}

std::string in_words(const Item& item, const Shape& shape) {
  std::string sides;
  for (const int64_t side : shape) sides += cat(sides.empty() ? "" : ", ", side);
  return cat(quote(item.dataset.name), " is ",
             item.element.text ? "text" : name_of(item.element.dtype), " of (", sides, ")");
}

Error nothing_fits(const Pattern& pattern, const std::string& path) {
  return Error(ErrorKind::Schema, cat("no dataset fits ", quote(pattern.text())),
               "`safeio info` lists the file's datasets")
      .at({.path = path});
}

}  // namespace

/// What the samples of a field have in common.
class GroupSource::Survey {
 public:
  /// Returns how the item disagrees with the earlier ones, if it does.
  std::optional<Error> add(const Item& item, bool may_be_image) {
    const Shape found = shape_of(item);
    if (first.empty()) {
      first = in_words(item, found);
      shape = found;
      dtype = item.element.dtype;
      text = item.element.text;
    }
    pixels = pixels && may_be_image && is_pixels(item, found);
    if (!shape.empty() && !found.empty() && shape[0] != found[0]) shape[0] = Field::kVarying;
    ragged = ragged || !fits(found, shape);
    if (dtype == item.element.dtype && text == item.element.text && (!ragged || pixels)) return {};
    return Error(
        ErrorKind::Schema, cat("the samples disagree: ", first, ", but ", in_words(item, found)),
        "they must have one type, and only their first axis may differ; or, for uint8 images "
        "of (H, W) or (H, W, 3), make that the first field");
  }

  std::string first;
  Shape shape;
  DType dtype;
  bool text = false, pixels = true, ragged = false;
  std::optional<Error> failure;
};

class GroupSource::SampleReader : public Reader {
 public:
  explicit SampleReader(const GroupSource& source)
      : source_(source), bench_(source.files_), tree_(bench_), memory_(source.patterns_.size()) {}

  void read(int64_t position, Sample& sample) override {
    notices_ = &sample.notices;
    for (size_t i = 0; i < memory_.size(); ++i) read_field(position, i, sample.values[i]);
    bench_.tell(sample.notices);
  }

  void will_need(int64_t position) override {
    for (size_t i = 0; i < memory_.size(); ++i) {
      if (source_.cropped_[i]) continue;  // Which part it will be is not known yet.
      const Dataset dataset = open(position, i).dataset;
      dataset.read(dataset.whole(), {nullptr, dataset.shape()}, bench_);
    }
  }

  void read_field(int64_t position, size_t field, Value& value) {
    const Entry& entry = source_.samples_[position];
    const Location where{.path = source_.paths_[entry.file],
                         .dataset = source_.patterns_[field].path(entry.key)};
    value.bytes = at_place(bench_, where, [&] {
      Item item = open(position, field);
      check(item, field);
      if (value.regions == nullptr || !item.element.cell.empty()) {
        if (source_.cropped_[field]) source_.cropped_[field] = false;
        return read_item(item, field, value.into);
      }
      *value.regions = [this, where, field, item = std::move(item)](const Region& region,
                                                                    uint8_t* into) {
        at_place(bench_, where, [&] { return read_region(item, field, region, into); });
        bench_.tell(*notices_);
      };
      return value.bytes;
    });
  }

 private:
  bool read_region(const Item& item, size_t field, const Region& region, uint8_t* into) {
    const auto rank = std::ssize(item.dataset.shape());
    const Box box{{region.start.begin(), region.start.begin() + rank},
                  {region.count.begin(), region.count.begin() + rank}};
    source_.cropped_[field] =
        is_small_part(volume(box.count, item.element.bytes()), source_.fields_[field].unit_bytes());
    read_numbers(item.dataset, item.element, box, into, bench_);
    return true;
  }

  Item open(int64_t position, size_t field) {
    const Entry& entry = source_.samples_[position];
    const Spot& spot = source_.spots_[position * memory_.size() + field];
    const std::string name = source_.patterns_[field].path(entry.key);
    std::optional<Item> item =
        source_.item_at(tree_,
                        spot.address == kNone
                            ? tree_.find(tree_.root(source_.paths_[entry.file]), name)
                            : Tree::Found{tree_.node({source_.volumes_[spot.volume], spot.address}),
                                          name.substr(name.size() - spot.rest)},
                        name);
    if (!item) throw Error(ErrorKind::Schema, cat("the sample lacks ", quote(name)));
    item->dataset.prepare(tree_);
    return *std::move(item);
  }

  /// Throws unless it is still what it was on opening.
  void check(const Item& item, size_t number) const {
    const auto& [dataset, element, member] = item;
    const Field& field = source_.fields_[number];
    const Shape shape = shape_of(item);
    const bool pixels = number == 0 && source_.as_image_files_,
               text = source_.texts().contains(number);
    if (element.text != text || (!text && element.dtype != field.dtype) ||
        !(pixels ? is_pixels(item, shape)
                 : fits(shape, text ? source_.texts().at(number) : field.shape))) {
      throw changed_file_error(dataset.path);
    }
  }

  Bytes read_item(const Item& item, size_t number, uint8_t* into) {
    const auto& [dataset, element, member] = item;
    const Shape shape = shape_of(item);
    const bool pixels = number == 0 && source_.as_image_files_;
    Scratch& memory = memory_[number];
    const Box box = dataset.whole();
    if (element.text)
      return read_strings(dataset, element, box, steps_of(box.count, dataset.type.size),
                          {shape.begin(), shape.end()}, &memory, bench_);
    if (element.varying) return read_sequence(dataset, element, box, &memory, bench_);
    // Only encoded images may differ in both sides, so such pixels travel as a PGM or PPM file.
    const std::string header = pixels ? cat(shape.size() == 3 && shape[2] == 3 ? "P6 " : "P5 ",
                                            shape[1], " ", shape[0], " 255\n")
                                      : "";
    const uint64_t size = header.size() + volume(box.count, element.bytes());
    if (source_.fields_[number].varies()) into = memory.reserve(size);
    read_numbers(dataset, element, box, std::ranges::copy(header, into).out, bench_);
    return {into, size};
  }

  const GroupSource& source_;
  Workbench bench_;
  Tree tree_;
  std::vector<Scratch> memory_;
  std::vector<Notice>* notices_ = nullptr;  ///< Of the sample in hand.
};

GroupSource::GroupSource(std::vector<std::string> paths,
                         const std::vector<std::pair<std::string, std::string>>& fields,
                         bool unpack, const Limits& limits)
    : SourceBase(limits), paths_(std::move(paths)), unpack_(unpack), cropped_(fields.size()) {
  for (const auto& [name, pattern] : fields) patterns_.emplace_back(pattern);
  Access access(files_);
  Tree tree(access);
  std::vector<Survey> surveys(fields.size());
  for (size_t file = 0; file < paths_.size(); ++file) add_file(file, tree, surveys);
  for (size_t i = 0; i < fields.size(); ++i) {
    const Survey& survey = surveys[i];
    if (survey.first.empty()) {
      throw survey.failure.value_or(nothing_fits(patterns_[i], paths_[0]));
    }
    add_field(fields[i].first, survey.dtype, survey.ragged ? Shape{Field::kVarying} : survey.shape,
              survey.text);
  }
  fields_[0].encoded_image = as_image_files_ = surveys[0].ragged;
  SampleReader reader(*this);
  if (as_image_files_) return;
  look_for_images([&](int64_t position) {
    Value value;
    reader.read_field(position, 0, value);
    return value.bytes;
  });
}

std::optional<Item> GroupSource::item_at(Tree& tree, const Tree::Found& found,
                                         const std::string& name) const {
  std::optional<Item> item = item_of(tree, found, name, unpack_);
  if (!item && !found.rest.empty()) {
    const Object& object = found.node->object;
    Attributes attributes =
        attributes_of(tree.access, object, std::array<std::string_view, 1>{found.rest});
    if (attributes.empty()) return std::nullopt;
    Dataset dataset(tree.access, object.handle.volume, std::move(attributes.begin()->second), name);
    item = {dataset, Element::of(dataset, {}, false).value_or(Element())};
  }
  if (!item) return item;
  if (const std::string& what = item->element.refusal; !what.empty())
    throw Error(ErrorKind::Schema, cat("the dataset holds ", what, ", not numbers"));
  if (item->dataset.layout.kind == Layout::Virtual) item->dataset.prepare(tree);
  check_whole_size(*item, limits());
  return item;
}

GroupSource::Spot GroupSource::spot_of(const Tree::Found& found) {
  const Handle& handle = found.node->object.handle;
  if (volumes_.empty() || volumes_.back().file != handle.volume.file)
    volumes_.push_back(handle.volume);
  return {static_cast<uint32_t>(volumes_.size() - 1), static_cast<uint32_t>(found.rest.size()),
          handle.address};
}

// A sample is whatever has any of the fields. One that lacks others, or is damaged, takes a
// position and raises when it is read.
void GroupSource::add_file(size_t file, Tree& tree, std::vector<Survey>& surveys) {
  const std::string& path = paths_[file];
  const Handle root = tree.root(path);
  std::set<std::string> keys;
  for (const Pattern& pattern : patterns_) {
    const auto matches =
        at_place(tree.access, {.path = path}, [&] { return pattern.matches(tree, root); });
    keys.insert(matches.begin(), matches.end());
  }
  for (const std::string& key : keys) {
    std::vector<Spot> spots(patterns_.size());
    bool any = false;
    for (size_t i = 0; i < spots.size(); ++i) {
      const std::string name = patterns_[i].path(key);
      const Location where{.path = path, .dataset = name};
      std::optional<Error> disagreement;
      try {
        const Tree::Found found = tree.find(root, name);
        const std::optional<Item> item = item_at(tree, found, name);
        if (item) disagreement = surveys[i].add(*item, i == 0);
        spots[i] = spot_of(found);
        any = any || item;
      } catch (Error& error) {
        error.at(where);
        if (!error.skippable()) throw;
        if (!surveys[i].failure) surveys[i].failure = error;
        any = true;
      }
      if (disagreement) throw std::move(*disagreement).at(where);
    }
    if (!any) continue;
    samples_.push_back({file, key});
    spots_.insert(spots_.end(), spots.begin(), spots.end());
  }
  tree.access.verify();
  if (samples_.empty() || samples_.back().file != file) throw nothing_fits(patterns_[0], path);
}

std::unique_ptr<Reader> GroupSource::reader() const {
  return std::make_unique<SampleReader>(*this);
}

Location GroupSource::locate(int64_t position) const {
  const Entry& entry = samples_[position];
  return {.path = paths_[entry.file],
          .record = position,
          .key = entry.key,
          .dataset = patterns_[0].path(entry.key)};
}

}  // namespace safeio::hdf5
