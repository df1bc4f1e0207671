#include "sources/hdf5/sparse.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "sources/hdf5/numbers.h"

namespace safeio::hdf5 {
namespace {

void require(bool sound, std::string_view why) {
  if (!sound) throw Error(ErrorKind::Format, cat("the sparse MATLAB matrix is damaged: ", why));
}

/// A matrix of zeros has only `jc`.
std::optional<Dataset> part_of(Access& access, const Object& group, std::string_view name) {
  for (const Link& link : links_of(access, group)) {
    if (link.name != name) continue;
    const Object object(access, {group.handle.volume, link.address});
    require(!object.is_group(), "a part of it is a group");
    return Dataset(access, object, link.name);
  }
  return std::nullopt;
}

Buffer bytes_of(Tree& tree, std::optional<Dataset>& part) {
  if (!part) return {};
  require(part->layout.kind != Layout::Virtual && !part->space.null, "a part of it is elsewhere");
  part->prepare(tree);
  const uint64_t size = volume(part->shape(), part->type.size),
                 most = tree.access.files.limits.record_bytes;
  if (size > most)
    throw_past_limit(cat("a part of the sparse matrix has ", with_commas(size), " bytes"),
                     "record_bytes", most);
  Buffer bytes(size);
  Workbench bench(tree.access.files);
  part->read(part->whole(), {bytes.data(), steps_of(part->shape(), part->type.size)}, bench);
  bench.verify();
  return bytes;
}

std::vector<uint32_t> indices_of(Tree& tree, std::optional<Dataset> part) {
  if (!part) return {};
  require(part->type.kind == Datatype::Integer && native_of(part->type),
          "its indices are not integers");
  const Buffer bytes = bytes_of(tree, part);
  std::vector<uint32_t> indices(bytes.size() / part->type.size);
  convert_numbers(part->type, bytes.data(), indices.size(), {'u', 4},
                  reinterpret_cast<uint8_t*>(indices.data()));
  return indices;
}

class SparseMatrix : public Assembly {
 public:
  SparseMatrix(Tree& tree, const Dataset& matrix) {
    const Object group(tree.access, matrix.handle);
    std::optional<Dataset> data = part_of(tree.access, group, "data");
    values_ = bytes_of(tree, data);
    const auto rows = indices_of(tree, part_of(tree.access, group, "ir"));
    const auto starts = indices_of(tree, part_of(tree.access, group, "jc"));
    require(!starts.empty() && starts[0] == 0 && std::ranges::is_sorted(starts) &&
                starts.back() <= rows.size() && starts.back() <= values_.size() / matrix.type.size,
            "its columns do not fit its values");
    for (uint32_t column = 0; column + 1 < starts.size(); ++column) {
      for (uint32_t i = starts[column]; i < starts[column + 1]; ++i) {
        require(rows[i] < matrix.shape()[1], "a value lies outside it");
        entries_[0].push_back({column, rows[i], i});
        entries_[1].push_back({rows[i], column, i});
      }
    }
    std::ranges::stable_sort(entries_[1], {}, &Entry::line);
  }

  void read(const Dataset& dataset, const Box& box, const Target& target,
            Workbench& bench) const override {
    if (target.into == nullptr) return;
    dataset.read_fill(box, target, bench, false);
    const size_t axis = box.count[1] == dataset.shape()[1] ? 0 : 1, other = 1 - axis,
                 size = dataset.type.size;
    const std::vector<Entry>& entries = entries_.at(axis);
    auto entry = std::ranges::lower_bound(entries, box.start[axis], std::less(), &Entry::line);
    for (; entry != entries.end() && entry->line - box.start[axis] < box.count[axis]; ++entry) {
      const uint64_t line = entry->line - box.start[axis], place = entry->place - box.start[other];
      if (place >= box.count[other]) continue;
      std::memcpy(target.into + line * target.steps[axis] + place * target.steps[other],
                  &values_[entry->number * size], size);
    }
  }

 private:
  struct Entry {
    uint32_t line, place, number;
  };

  Buffer values_;
  std::array<std::vector<Entry>, 2> entries_;  ///< Sorted along each axis.
};

}  // namespace

void describe_sparse(Access& access, const Object& group, Dataset& matrix) {
  constexpr uint64_t kMost = std::numeric_limits<uint32_t>::max();
  const Attribute& mark = matrix.attributes.at("MATLAB_sparse");
  require(mark.type.kind == Datatype::Integer && native_of(mark.type) && !mark.bytes.empty(),
          "it has no number of rows");
  const long double rows = value_of(mark.type, mark.bytes.data());
  const std::optional<Dataset> starts = part_of(access, group, "jc"),
                               data = part_of(access, group, "data");
  const uint64_t columns = starts ? volume(starts->shape()) - 1 : kNone;
  require(rows >= 0 && rows < kMost && columns < kMost, "it has no columns, or an absurd size");
  matrix.space.most = matrix.space.shape = {columns, static_cast<uint64_t>(rows)};
  if (data) {
    matrix.type = data->type;
  } else if (matrix.text_attribute("MATLAB_class") == "logical") {
    matrix.type = {.kind = Datatype::Integer, .size = 1, .bit_count = 8};
  } else {
    matrix.type = {
        .kind = Datatype::Float, .size = 8, .bit_count = 64, .bits = {63, 52, 11, 0, 52, 1023}};
  }
}

std::shared_ptr<const Assembly> load_sparse(Tree& tree, const Dataset& matrix) {
  return std::make_shared<SparseMatrix>(tree, matrix);
}

}  // namespace safeio::hdf5
