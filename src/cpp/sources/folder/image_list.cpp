#include "sources/folder/image_list.h"

#include <libdeflate.h>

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

void ImageList::rename(const std::map<int64_t, std::string>& names) {
  ImageList renamed;
  for (int64_t position = 0; position < size(); ++position) {
    Row row = (*this)[position];
    if (const auto name = names.find(position); name != names.end()) row.name = name->second;
    renamed.add(row);
  }
  entries_ = std::move(renamed.entries_);
  text_ = std::move(renamed.text_);
}

ImageList::Row ImageList::operator[](int64_t position) const {
  const Entry before = position == 0 ? Entry{} : entries_[position - 1];
  const Entry& entry = entries_[position];
  const std::string_view text = text_;
  const std::string_view name = text.substr(before.key_end, entry.name_end - before.key_end);
  return {name, std::span(labels_).subspan(before.labels_end, entry.labels_end - before.labels_end),
          entry.id, entry.lineno,
          labelled ? text.substr(entry.name_end, entry.key_end - entry.name_end) : name};
}

std::vector<int64_t> ImageList::not_ascii() const {
  const auto is_ascii = [](std::string_view text) {
    unsigned char bits = 0;
    for (const unsigned char c : text) bits |= c;
    return bits < 0x80;
  };
  std::vector<int64_t> positions;
  if (is_ascii(text_)) return positions;
  for (int64_t position = 0; position < size(); ++position) {
    if (!is_ascii((*this)[position].name)) positions.push_back(position);
  }
  return positions;
}

uint32_t ImageList::checksum() const {
  uint32_t sum = libdeflate_crc32(0, text_.data(), text_.size());
  for (const Entry& entry : entries_) sum = libdeflate_crc32(sum, &entry.id, sizeof entry.id);
  return labels_.empty() ? sum : libdeflate_crc32(sum, labels_.data(), 8 * labels_.size());
}

}  // namespace safeio::folder
