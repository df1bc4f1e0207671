#include "sources/folder/image_list.h"

namespace safeio::folder {

void ImageList::add(const Row& row) {
  const size_t name_end = text_.append(row.name).size();
  text_.append(row.key);
  labels_.insert(labels_.end(), row.labels.begin(), row.labels.end());
  entries_.push_back({name_end, text_.size(), labels_.size(), row.id, row.lineno});
  has_named_keys_ = has_named_keys_ || !row.key.empty();
}

void ImageList::add_damaged(const Error& error) {
  damage_.emplace(size(), error);
  add({.id = -1, .lineno = error.where.lineno.value_or(0)});
}

ImageList::Row ImageList::operator[](int64_t position) const {
  const Entry before = position == 0 ? Entry{} : entries_[position - 1];
  const Entry& entry = entries_[position];
  const std::string_view text = text_;
  return {text.substr(before.key_end, entry.name_end - before.key_end),
          std::span(labels_).subspan(before.labels_end, entry.labels_end - before.labels_end),
          entry.id, entry.lineno, text.substr(entry.name_end, entry.key_end - entry.name_end)};
}

}  // namespace safeio::folder
