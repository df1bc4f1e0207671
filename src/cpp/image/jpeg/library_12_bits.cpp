// libjpeg-turbo has 12 bits since version 3. Beside an older one, GDCM's build of libjpeg serves.

#include <cstdio>

#include "image/jpeg/library_decoder.h"

// jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#ifdef SAFEIO_GDCM_JPEG
extern "C" {
#include <gdcmjpeg/12/jpeglib.h>
//
#include <gdcmjpeg/12/jerror.h>
}
#define JWRN_ARITH_BAD_CODE JWRN_HUFF_BAD_CODE  // It has no arithmetic coding.
#define jpeg12_read_scanlines jpeg_read_scanlines
using J12SAMPROW = JSAMPROW;
#else
#include <jpeglib.h>
//
#include <jerror.h>
#endif

#include "image/jpeg/library_session.h"

namespace safeio::jpeg {
namespace {

class DeepDecompressor : public LibrarySession<DeepDecompressor> {
 public:
  DeepDecompressor(const Decoding& job, const Frame& frame, bool cut_off)
      : LibrarySession(job, frame, cut_off) {}

  View read() {
    info_.out_color_space = frame_.component_count == 1 ? JCS_GRAYSCALE : JCS_RGB;
    start();
    const View out = job_.samples();
    for (int y = 0; y < out.height; ++y) {
      auto* row = reinterpret_cast<J12SAMPROW>(out.row(y));
      jpeg12_read_scanlines(&info_, &row, 1);
    }
    return out;
  }
};

}  // namespace

View decode_12_bits(const Decoding& job, const Frame& frame, bool cut_off) {
  if (frame.header.bits != 12 || frame.lossless) {
    throw decode_error(cat("the JPEG is ", frame.lossless ? "lossless" : "damaged", ", with ",
                           frame.header.bits,
                           " bits a sample; only lossy ones of 8 or 12 are supported"));
  }
  return DeepDecompressor(job, frame, cut_off).run();
}

}  // namespace safeio::jpeg
