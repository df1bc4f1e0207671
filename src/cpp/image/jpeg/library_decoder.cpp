#include "image/jpeg/library_decoder.h"

#include <cstdio>

// jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
//
#include <jerror.h>

#include "image/jpeg/blocks.h"
#include "image/jpeg/library_session.h"

#if !defined(LIBJPEG_TURBO_VERSION_NUMBER) || LIBJPEG_TURBO_VERSION_NUMBER < 2001004
#error "safeio needs libjpeg-turbo 2.1.4+: apt install libjpeg-dev, or conda install libjpeg-turbo"
#endif

namespace safeio::jpeg {
namespace {

/// Adobe's inverted CMYK, in place, with OpenCV's arithmetic.
void convert_cmyk(uint8_t* row, int width, int channels) {
  for (ptrdiff_t x = 0; x < width; ++x) {
    const int black = row[4 * x + 3];
    std::array<int, 4> rgba{0, 0, 0, 255};
    for (int c = 0; c < 3; ++c) rgba[c] = black - ((255 - row[4 * x + c]) * black >> 8);
    if (channels == 1) rgba[0] = (4899 * rgba[0] + 9617 * rgba[1] + 1868 * rgba[2] + 8192) >> 14;
    for (int c = 0; c < channels; ++c) row[x * channels + c] = static_cast<uint8_t>(rgba[c]);
  }
}

class Decompressor : public LibrarySession<Decompressor> {
 public:
  Decompressor(const Decoding& job, const Frame& frame, Rect rect, int reduction, bool cut_off)
      : LibrarySession(job, frame, cut_off), rect_(rect), reduction_(reduction) {}

  View read() {
    const int channels = job_.channels;
    info_.out_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_EXT_RGBA;
    if (info_.num_components == 4) info_.out_color_space = JCS_CMYK;
    info_.scale_denom = reduction_;
    start();
    return read_rows(rect_, channels);
  }

 private:
  /// Cropping and skipping have had bugs with scaling and with rare sampling factors.
  [[nodiscard]] bool can_crop() const {
    for (int c = 1; c < info_.num_components; ++c) {
      if (info_.comp_info[c].h_samp_factor * info_.comp_info[c].v_samp_factor != 1) return false;
    }
    // Smoothing, for a progressive file that stops early, looks two blocks to each side.
    for (int c = 0; c < info_.num_components && info_.coef_bits != nullptr; ++c) {
      for (const int bits_missing : info_.coef_bits[c]) {
        if (bits_missing != 0) return false;
      }
    }
    return !cut_off_ && reduction_ == 1 && info_.max_h_samp_factor <= 2 &&
           info_.max_v_samp_factor <= info_.max_h_samp_factor;
  }

  View read_rows(Rect rect, int channels) {
    const bool crop = can_crop();
    JDIMENSION left = 0, width = info_.output_width;
    if (crop) {
      // Upsampling treats the crop's edge as the image's, and needs three chroma samples or more.
      constexpr int kMargin = 6;
      left = std::max(rect.x - kMargin, 0);
      width = std::min<JDIMENSION>(rect.right() + kMargin, width) - left;
      jpeg_crop_scanline(&info_, &left, &width);
    }
    // The last row takes those that are not wanted.
    View image = make_image(job_.pixels, {static_cast<int>(width), rect.height + 1},
                            info_.output_components);
    const auto pass_over = [&](JDIMENSION until) {
      if (crop && until > info_.output_scanline)
        jpeg_skip_scanlines(&info_, until - info_.output_scanline);
      JSAMPROW unwanted = image.row(rect.height);
      while (info_.output_scanline < until) jpeg_read_scanlines(&info_, &unwanted, 1);
    };
    pass_over(rect.y);
    for (int y = 0; y < rect.height; ++y) {
      JSAMPROW row = image.row(y);
      jpeg_read_scanlines(&info_, &row, 1);
      if (info_.out_color_space == JCS_CMYK) convert_cmyk(row, image.width, channels);
    }
    // Lost bytes often show only when the data runs out before the last row. Skipping to the very
    // end would not read them, so the last row is decoded.
    if (jpeg_input_complete(&info_) == 0 && info_.output_scanline < info_.output_height) {
      pass_over(info_.output_height - 1);
      JSAMPROW last = image.row(rect.height);
      jpeg_read_scanlines(&info_, &last, 1);
    }
    image.channels = channels;
    return image.part({rect.x - static_cast<int>(left), 0, rect.width, rect.height});
  }

  Rect rect_;
  int reduction_;
};

class BlockCopier : public LibrarySession<BlockCopier> {
 public:
  BlockCopier(const Decoding& job, const Frame& frame, const Grid& grid, BlockSink& sink)
      : LibrarySession(job, frame, false), grid_(grid), sink_(sink) {}

  View read() {
    jvirt_barray_ptr* planes = jpeg_read_coefficients(&info_);
    for (int mcu_row = 0; mcu_row < grid_.mcus.height; ++mcu_row) {
      for (int plane = 0; plane < info_.num_components; ++plane) {
        const Size each = grid_.blocks(plane);
        for (int row = 0; row < each.height && sink_.blocks(plane, row) != nullptr; ++row) {
          const JBLOCK* from =
              *info_.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info_), planes[plane],
                                             mcu_row * each.height + row, 1, FALSE);
          copy_row(from, size_t(grid_.mcus.width) * each.width, sink_.blocks(plane, row));
        }
      }
      sink_.take_row(mcu_row);
    }
    return {};
  }

 private:
  static void copy_row(const JBLOCK* from, size_t count, int16_t* to) {
    for (size_t block = 0; block < count; ++block) {
#pragma GCC unroll 64
      for (size_t i = 0; i < 64; ++i)
        to[block_offset(block) + value_offset(kFromNatural[i])] = from[block][i];
    }
  }

  const Grid& grid_;
  BlockSink& sink_;
};

}  // namespace

bool read_blocks_with_library(const Decoding& job, const Frame& frame, const Grid& grid,
                              BlockSink& sink) {
  std::vector<Notice> notices;
  const Decoding apart{job.file, job.header, job.limits, job.want, job.channels,
                       false,    job.pixels, job.spare,  notices};
  try {
    BlockCopier(apart, frame, grid, sink).run();
  } catch (const Error&) {
    return false;
  }
  return notices.empty();
}

View decode_with_library(const Decoding& job, const Frame& frame, Rect rect, int reduction,
                         bool cut_off) {
  // A library that has lossless JPEG at all neither shrinks nor crops it.
  if (frame.lossless)
    throw decode_error("the JPEG is of the lossless kind, which is not supported");
  return Decompressor(job, frame, rect, reduction, cut_off).run();
}

}  // namespace safeio::jpeg
