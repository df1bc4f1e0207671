#include "sources/hdf5/source_base.h"

#include <algorithm>
#include <utility>

#include "io/sniff.h"

namespace safeio::hdf5 {

void SourceBase::add_field(const std::string& name, DType dtype, std::vector<int64_t> shape,
                           bool text) {
  if (text) texts_[fields_.size()] = std::exchange(shape, {Field::kVarying});
  fields_.push_back({name, text ? kUInt8 : dtype, std::move(shape)});
}

// It goes by the first few rows, of which some may be bad. Other bytes match a signature by chance
// now and then, so one match is not enough.
void SourceBase::look_for_images(const std::function<Bytes(int64_t)>& read) {
  constexpr int64_t kEnough = 32;
  Field& field = fields_.front();
  if (!field.varies() || field.dtype != kUInt8 || field.shape.size() != 1 || texts_.contains(0))
    return;
  int64_t images = 0, others = 0;
  for (int64_t position = 0; position < std::min(size(), kEnough); ++position) {
    try {
      const Bytes bytes = read(position);
      const bool bitmap = bytes.size() > 6 && as_text(bytes).starts_with("BM") &&
                          load<uint32_t>(&bytes[2]) == bytes.size();
      if (!bytes.empty()) ++(bitmap || identify(bytes) == Content::Image ? images : others);
    } catch (const Error& error) {
      if (!error.skippable()) throw;
    }
  }
  field.encoded_image = images > 0 && 8 * images >= others;
}

}  // namespace safeio::hdf5
