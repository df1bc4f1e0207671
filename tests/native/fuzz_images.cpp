// The header and the pixels of every image format.

#include "image/codecs/quiet_opencv.h"
#include "image/decoder.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  prepare_opencv();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  // One decoder throughout, as in a worker: nothing of one image may show in the next.
  static Decoder decoder({.pixels = 1 << 14, .scans = 30, .chunk_bytes = 1 << 20});
  const int channels = std::array{3, 1, 4}.at(input.choose(3));
  succeeds([&] {
    decoder.fill_truncated(input.choose(4) == 1);
    const ImageHeader& header = decoder.open(input.file, input.choose(4) != 1);
    if (input.choose(4) == 1) succeeds([&] { decoder.decode_labels(); });
    if (!header.picture || input.choose(4) == 1) {
      const View deep = decoder.decode_deep(input.choose_rect(decoder.size()));
      REQUIRE(deep.channels == header.bands && deep.dtype == header.dtype);
      return;
    }
    const int reduction = decoder.can_reduce() && input.choose(4) == 1 ? 2 << input.choose(3) : 1;
    const Size full{(decoder.size().width - 1) / reduction + 1,
                    (decoder.size().height - 1) / reduction + 1};
    const Rect rect = input.choose_rect(full);
    std::string whole, crop;
    const auto decodes = [&](Rect part, std::string& pixels) {
      return succeeds([&] { pixels = pixels_of(decoder.decode(part, channels, reduction)); });
    };
    const bool good = decodes(Rect::whole(full), whole);
    REQUIRE(decodes(rect, crop) == good);
    if (!good) return;
    REQUIRE(whole.size() == full.area() * channels);
    REQUIRE(crop == crop_of(whole, full, channels, rect));
  });
  return 0;
}
