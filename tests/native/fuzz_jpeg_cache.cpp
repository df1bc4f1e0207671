// What the disk cache holds of a JPEG. Its packed coefficients must give the decoder's pixels. With
// bytes changed, which only the cache's checksums would stop, they and its entry points may give
// any pixels or none, but must stay within their memory.

#include "base/sample_store.h"
#include "image/jpeg/packed_image.h"
#include "image/jpeg/seeking_decoder.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

namespace {

/// Each three bytes of `changes` say where, and which bits.
std::vector<uint8_t> changed(Bytes original, Bytes changes, size_t from) {
  std::vector<uint8_t> bytes(original.begin(), original.end());
  for (; changes.size() >= 3; changes = changes.subspan(3))
    bytes[from + load<uint16_t>(changes.data()) % (bytes.size() - from)] ^= changes[2];
  return bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  const Bytes changes = input.take_first_file().value_or(Bytes{});
  jpeg::Frame frame;
  if (!as_text(input.file).starts_with("\xFF\xD8\xFF") ||
      !succeeds([&] { frame = jpeg::read_frame(input.file, {.pixels = 1 << 15}); })) {
    return 0;
  }
  const int channels = std::array{3, 1, 4}.at(input.choose(3));
  const int planes = jpeg::planes_for(frame, channels);
  const Rect rect = input.choose_rect(frame.header.size);
  static jpeg::SeekingDecoder decoder;
  Scratch pixels, pages;
  std::optional<View> image;
  const auto decodes = [&](SampleStore& points) {
    jpeg::Fingerprint fingerprint(input.file);
    return succeeds([&] {
      image = decoder.decode(input.file, frame, rect, channels, 1, {&points}, fingerprint, pixels);
    });
  };
  SampleStore points(1, 1 << 20), changed_points(1, 1 << 20);
  const bool good = decodes(points);
  if (good && !image) return 0;  // Left to libjpeg.
  const std::string expected = good ? pixels_of(*image) : "";

  const jpeg::Grid grid = jpeg::Grid::of(frame).value();
  jpeg::ImagePacker packer;
  packer.start(grid, planes);
  REQUIRE(succeeds([&] { decoder.read_all(input.file, frame, packer); }) == good);
  if (!good) return 0;
  const auto paint = [&](Bytes packed) -> std::optional<std::string> {
    const auto read = [&](uint64_t offset, size_t count) -> std::optional<Bytes> {
      if (offset > packed.size() || count > packed.size() - offset) return std::nullopt;
      uint8_t* copy = pages.reserve(count);
      return Bytes(copy, std::copy_n(packed.data() + offset, count, copy));
    };
    jpeg::Painter painter;
    painter.start(frame, grid.sampling, rect, channels, 1, pixels);
    if (!jpeg::ImageUnpacker().unpack(read, grid, planes, painter)) return std::nullopt;
    return pixels_of(painter.result());
  };
  const Bytes packed = packer.finish(0);
  REQUIRE(paint(packed) == expected);
  paint(changed(packed, changes, 0));

  if (points.find(0).empty()) return 0;
  changed_points.insert(0, changed(points.find(0), changes, sizeof(uint32_t)), {});
  decodes(changed_points);
  return 0;
}
