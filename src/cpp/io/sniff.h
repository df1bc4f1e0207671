#pragma once

#include <string>

#include "base/bytes.h"

namespace safeio {

/// What the first bytes of a file or record show it to be.
enum class Content {
  Unknown,
  Image,  ///< Of any format with a signature, whether or not it can be decoded.
  RecordIO,
  HDF5,        ///< MATLAB 7.3's files too.
  NumPy,       ///< .npy, or a zip archive, which may be an .npz.
  Compressed,  ///< By gzip or its like, as a whole.
  Other        ///< Something with a known signature, which no source reads.
};

Content identify(Bytes start);

/// Whether the bytes look like text, in any encoding that `TextDecoder` takes.
bool is_text(Bytes start);

/// The best description that can be given, such as "a PNG image". For messages alone.
std::string describe(Bytes start);

}  // namespace safeio
