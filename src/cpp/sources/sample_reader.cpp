#include "sources/sample_reader.h"

namespace safeio {

SampleReader::SampleReader(const Source& source, std::unique_ptr<Reader> reader)
    : source_(source), reader_(std::move(reader)), scratch_(source.fields().size()) {
  sample_.values.resize(scratch_.size());
}

Sample& SampleReader::read(int64_t position) {
  source_.require_position(position);
  for (size_t i = 0; i < scratch_.size(); ++i) {
    const Field& field = source_.fields()[i];
    if (field.varies()) continue;
    uint8_t* into = scratch_[i].reserve(field.unit_bytes());
    sample_.values[i] = {into, {into, field.unit_bytes()}};
  }
  sample_.id = position;
  sample_.notices.clear();
  sample_.frame.reset();
  try {
    reader_->read(position, sample_);
  } catch (Error& error) {
    // Locating may read, and so wait for the same storage again.
    if (error.kind != ErrorKind::Storage || !error.where.path) error.at(source_.locate(position));
    throw;
  }
  return sample_;
}

}  // namespace safeio
