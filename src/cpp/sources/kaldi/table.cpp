#include "sources/kaldi/table.h"

#include <algorithm>

namespace safeio::kaldi {

void Range::apply(Form& form, Values* values) const {
  constexpr int64_t kRowsOfGrace = 2;  // As in Kaldi, since segment times get rounded.
  const int64_t last = last_col < 0 ? form.cols - 1 : last_col;
  if (first_row >= form.rows || last_row > form.rows + kRowsOfGrace || last >= form.cols ||
      first_col > last) {
    throw Error(ErrorKind::Format,
                cat("the scp asks for rows ", first_row, " to ",
                    last_row < 0 ? form.rows - 1 : last_row, " and columns ", first_col, " to ",
                    last, " of ", form.rows, " rows and ", form.cols, " columns"),
                "ranges count from 0, and include both ends");
  }
  const int64_t rows = (last_row < 0 ? form.rows : std::min(last_row + 1, form.rows)) - first_row;
  const int64_t cols = last + 1 - first_col;
  if (values != nullptr) {
    const size_t size = form.dtype.size;
    const uint8_t* from = values->bytes.data() + (first_row * form.cols + first_col) * size;
    // Values that are already owned only shrink, so they stay where they are.
    auto* to = values->allocate<uint8_t>(rows * cols * size);
    for (int64_t row = 0; row < rows; ++row)
      std::memmove(to + row * cols * size, from + row * form.cols * size, cols * size);
  }
  form.rows = rows;
  form.cols = cols;
}

std::string_view Table::key(int64_t position) const {
  const size_t start = position == 0 ? 0 : key_ends_[position - 1];
  return std::string_view(keys_).substr(start, key_ends_[position] - start);
}

Location Table::locate(int64_t position) const {
  Location where;
  if (const Error* error = damage(position)) {
    where = error->where;
  } else {
    const Entry& place = entry(position);
    where = {.path = files.path(place.file), .offset = place.offset};
    if (place.lineno != 0) where.lineno = place.lineno;
  }
  where.record = position;
  if (!key(position).empty()) where.key = std::string(key(position));
  return where;
}

uint64_t Table::likely_size(int64_t position) const {
  constexpr uint64_t kGuess = 256 << 10, kMost = 16 << 20;
  const Entry &place = entry(position), &next = entry(std::min(position + 1, size() - 1));
  const uint64_t gap = next.offset - place.offset;
  return next.file == place.file && gap > 0 && gap <= kMost ? gap : kGuess;
}

const Error* Table::damage(int64_t position) const {
  const auto found = damage_.find(position);
  return found == damage_.end() ? nullptr : &found->second;
}

void Table::add(std::string_view key, Entry entry, const std::optional<Range>& range) {
  if (range) {
    ranges_.push_back(*range);
    entry.range = static_cast<uint32_t>(ranges_.size());
  }
  entries_.push_back(entry);
  keys_ += key;
  key_ends_.push_back(keys_.size());
}

void Table::add_damaged(std::string_view key, Error error) {
  damage_.emplace(size(), std::move(error));
  add(key, {});
}

Object Table::read(int64_t position, std::optional<CheckedWindow>& window, const Limits& limits,
                   const Destinations& destinations) const {
  if (const Error* error = damage(position)) throw Error(*error);
  const Entry& place = entry(position);
  if (!window || window->number() != place.file) window.emplace(files, place.file);
  const uint64_t size = window->file().size();
  if (place.offset >= size) {
    throw Error(ErrorKind::Format, cat("the file has only ", with_commas(size), " bytes"),
                "it is cut off, or the scp was made for another version of it");
  }
  if (place.offset > 0 && !is_space(window->at(place.offset - 1, 1)[0])) {
    throw Error(ErrorKind::Format, "no entry starts where the scp says",
                "the scp is cut off, or was made for another version of this file");
  }
  Cursor cursor(*window, place.offset, place.lineno, limits);
  Object object = read_object(cursor, destinations);
  if (place.range == 0) return object;
  if (object.kind != Object::Array)
    throw Error(ErrorKind::Format, "the scp gives a range, which an example cannot have");
  ranges_[place.range - 1].apply(object.parts[0].form,
                                 destinations ? destinations("data") : nullptr);
  return object;
}

}  // namespace safeio::kaldi
