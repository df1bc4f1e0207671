#include "tools/inspector.h"

#include <algorithm>

#include "storage/wishes.h"

namespace safeio {

Inspection Inspector::inspect(std::span<const int64_t> positions) {
  Inspection found;
  found.columns.resize(source_.fields().size());
  const ReadAhead ahead([&] {
    const std::unique_ptr<Reader> scout = source_.reader();
    for (const int64_t position : positions) {
      if (position >= 0 && position < source_.size()) scout->will_need(position);
    }
  });
  for (const int64_t position : positions) {
    try {
      add(position, found);
    } catch (Error& error) {
      if (!error.skippable()) throw;
      found.errors.push_back(error.at(source_.locate(position)));
    }
  }
  return found;
}

void Inspector::add(int64_t position, Inspection& found) {
  Sample& sample = reader_.read(position);
  const std::vector<Field>& fields = source_.fields();
  if (fields[0].encoded_image) {
    const ImageHeader header = decoder_.open(sample.values[0].bytes, false);
    if (decode_ && header.picture) decoder_.decode(Rect::whole(header.size), header.channels);
    if (decode_ && !header.picture) decoder_.decode_deep(Rect::whole(header.size));
    decoder_.add_notices(sample.notices);
    found.headers.push_back(header);
  }
  found.positions.push_back(position);
  found.ids.push_back(sample.id);
  for (size_t i = 0; i < fields.size(); ++i) {
    const Bytes bytes = sample.values[i].bytes;
    Inspection::Column& column = found.columns[i];
    column.sizes.push_back(std::ssize(bytes));
    if (fields[i].encoded_image) continue;
    column.bytes.insert(column.bytes.end(), bytes.begin(), bytes.end());
  }
  for (const Notice& notice : sample.notices) {
    if (std::ranges::count(found.notices, notice.topic, &Notice::topic) == 0) {
      found.notices.push_back(notice);
    }
  }
}

}  // namespace safeio
