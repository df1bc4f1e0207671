// Our own JPEG decoder: its crops, before and after it has an index, against its whole image on
// another instruction set; and that against libjpeg.

#include "base/sample_store.h"
#include "image/jpeg/library_decoder.h"
#include "image/jpeg/seeking_decoder.h"
#include "image/kernels/instructions.h"
#include "support.h"

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>

using namespace safeio;
using namespace safeio::testing;

namespace {

constexpr Limits kLimits{.pixels = 1 << 15};

/// Whether no inverse DCT can overflow on a file that libjpeg decodes. Where one does, the standard
/// leaves the pixels open, and libjpeg's own versions differ.
bool coefficients_are_small(Bytes file) {
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  errors.emit_message = [](j_common_ptr, int) {};
  errors.error_exit = [](j_common_ptr) { fail(__FILE__, __LINE__, "libjpeg refuses the file"); };
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, file.data(), file.size());
  jpeg_read_header(&info, TRUE);
  jvirt_barray_ptr* planes = jpeg_read_coefficients(&info);
  int64_t largest = 0;
  for (int c = 0; c < info.num_components; ++c) {
    const jpeg_component_info& plane = info.comp_info[c];
    for (JDIMENSION y = 0; y < plane.height_in_blocks; ++y) {
      const JBLOCK* row = *info.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info),
                                                        planes[c], y, 1, FALSE);
      for (const JBLOCK& block : std::span(row, plane.width_in_blocks)) {
        int64_t sum = 0;
        for (int i = 0; i < DCTSIZE2; ++i) {
          sum += std::abs(int64_t{block[i]}) * plane.quant_table->quantval[i];
        }
        largest = std::max(largest, sum);
      }
    }
  }
  jpeg_destroy_decompress(&info);
  return largest <= 2048;
}

/// Goes round all but the last, the baseline, on which libjpeg does the work.
void next_instruction_set() {
  static const std::vector<std::string> sets = instruction_sets();
  static size_t turn = 0;
  use_instruction_set(sets[++turn % std::max<size_t>(sets.size() - 1, 1)]);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  jpeg::Frame frame;
  if (!as_text(input.file).starts_with("\xFF\xD8\xFF") ||
      !succeeds([&] { frame = jpeg::read_frame(input.file, kLimits); })) {
    return 0;
  }
  const int channels = std::array{3, 1, 4}.at(input.choose(3));
  const int reduction = input.choose(4) == 1 ? 2 << input.choose(3) : 1;
  const Size full{(frame.header.size.width - 1) / reduction + 1,
                  (frame.header.size.height - 1) / reduction + 1};
  static jpeg::SeekingDecoder decoder;
  SampleStore index(1, input.choose(4) == 1 ? 128 : 1 << 20);
  Scratch scratch;
  const auto decodes = [&](Rect rect, std::string& pixels) {
    return succeeds([&] {
      jpeg::Fingerprint fingerprint(input.file);
      const auto view = decoder.decode(input.file, frame, rect, channels, reduction, {&index},
                                       fingerprint, scratch);
      if (view) pixels = pixels_of(*view);
    });
  };

  std::string whole, crop;
  const bool good = decodes(Rect::whole(full), whole);
  if (good && whole.empty()) return 0;  // Left to libjpeg.
  if (input.choose(16) == 1) next_instruction_set();
  const Rect first = input.choose_rect(full), second = input.choose_rect(full);
  REQUIRE(decodes(first, crop) == good);
  if (!good) return 0;
  REQUIRE(crop == crop_of(whole, full, channels, first));
  for (const Rect rect : {first, second}) {
    REQUIRE(decodes(rect, crop) && crop == crop_of(whole, full, channels, rect));
  }

  if (reduction != 1) return 0;
  std::string reference;
  REQUIRE(succeeds([&] {
    std::vector<Notice> notices;
    const Decoding job{input.file, frame.header, kLimits, Want::Picture, channels,
                       false,      scratch,      scratch, notices};
    reference = pixels_of(jpeg::decode_with_library(job, frame, Rect::whole(full), 1, false));
  }));
  REQUIRE(whole == reference || !coefficients_are_small(input.file));
  return 0;
}
