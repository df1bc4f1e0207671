#pragma once

#include "base/bytes.h"
#include "errors/error.h"

namespace safeio::recordio {

/// The payload of an image record: a header, the labels, and the encoded image.
struct ImageRecord {
  static constexpr size_t kHeaderBytes = 24;

  explicit ImageRecord(Bytes bytes) : payload(bytes) {
    if (payload.size() < kHeaderBytes) {
      throw Error(ErrorKind::Format, cat("the record has ", payload.size(),
                                         " bytes, too few for an image record's header"));
    }
    const size_t flag = load<uint32_t>(payload.data());
    id = load<int64_t>(payload.data() + 8);
    id2 = load<uint64_t>(payload.data() + 16);
    if (4 * flag > payload.size() - kHeaderBytes) {
      throw Error(ErrorKind::Format,
                  cat("the record's header claims ", with_commas(flag), " labels, more than its ",
                      with_commas(payload.size()), " bytes hold"));
    }
    labels = flag == 0 ? payload.subspan(4, 4) : payload.subspan(kHeaderBytes, 4 * flag);
    image = payload.subspan(kHeaderBytes + 4 * flag);
  }

  [[nodiscard]] size_t label_count() const { return labels.size() / 4; }
  [[nodiscard]] float label(size_t i) const { return load<float>(labels.data() + 4 * i); }

  Bytes payload;
  int64_t id = 0;
  uint64_t id2 = 0;
  Bytes labels;  ///< Unaligned float32.
  Bytes image;
};

}  // namespace safeio::recordio
