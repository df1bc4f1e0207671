// A GIF's first frame, on its canvas, as Pillow gives it.

#include <gif_lib.h>

#include <memory>

#include "image/codecs/codec.h"

namespace safeio {
namespace {

/// A GIF that has been read up to the pixels of its first frame.
class Gif {
 public:
  explicit Gif(Bytes file) : rest_(file) {
    int code = 0;
    gif_.reset(DGifOpen(this, read, &code));
    if (!gif_) throw failure(code);
    for (GifRecordType record{};;) {
      check(DGifGetRecordType(gif_.get(), &record));
      if (record == IMAGE_DESC_RECORD_TYPE) break;
      if (record != EXTENSION_RECORD_TYPE) throw decode_error("the GIF holds no image");
      read_extension();
    }
    check(DGifGetImageDesc(gif_.get()));
  }

  [[nodiscard]] ImageHeader header(const Limits& limits) const {
    const Rect frame = this->frame();
    claimed_size("GIF", frame.width, frame.height, limits);
    // A code of 12 bits stands for 4,096 pixels at most.
    require_room("GIF", frame.size(), rest_.size(), frame.size().area() / 4096);
    return {.format = "GIF",
            .size = claimed_size("GIF", std::max(gif_->SWidth, frame.right()),
                                 std::max(gif_->SHeight, frame.bottom()), limits),
            .channels = transparent_ == NO_TRANSPARENT_COLOR ? 3 : 4,
            .indexed = true};
  }

  void read_indexes(const View& canvas) {
    std::memset(canvas.data, std::max(transparent_, 0), canvas.size().area());
    const View out = canvas.part(frame());
    const auto read_rows = [&](int first, int step) {
      for (int y = first; y < out.height; y += step)
        check(DGifGetLine(gif_.get(), out.row(y), out.width));
    };
    if (!gif_->Image.Interlace) return read_rows(0, 1);
    read_rows(0, 8);
    for (const int step : {8, 4, 2}) read_rows(step / 2, step);
  }

  /// An index past the palette is black, and without a palette indexes are greys.
  [[nodiscard]] std::array<std::array<uint8_t, 4>, 256> palette() const {
    const ColorMapObject* map =
        gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    std::array<std::array<uint8_t, 4>, 256> colours{};
    for (int i = 0; i < 256; ++i) {
      if (map == nullptr) {
        colours[i].fill(static_cast<uint8_t>(i));
      } else if (i < map->ColorCount) {
        colours[i] = {map->Colors[i].Red, map->Colors[i].Green, map->Colors[i].Blue};
      }
      colours[i][3] = i == transparent_ ? 0 : 255;
    }
    return colours;
  }

 private:
  [[nodiscard]] Rect frame() const {
    return {gif_->Image.Left, gif_->Image.Top, gif_->Image.Width, gif_->Image.Height};
  }

  void read_extension() {
    int kind = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_.get(), &kind, &block));
    GraphicsControlBlock control{};
    if (kind == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
  }

  void check(int result) const {
    if (result != GIF_OK) throw failure(gif_->Error);
  }

  [[nodiscard]] Error failure(int code) const {
    if (ended_) return decode_error("the GIF ends before its first frame is whole");
    const char* words = GifErrorString(code);
    return decode_error(
        cat("the GIF is damaged: ", words != nullptr ? words : "it makes no sense"));
  }

  static int read(GifFileType* gif, GifByteType* into, int count) {
    Gif& self = *static_cast<Gif*>(gif->UserData);
    self.ended_ = static_cast<size_t>(count) > self.rest_.size();
    if (self.ended_) return 0;
    std::copy_n(self.rest_.data(), count, into);
    self.rest_ = self.rest_.subspan(count);
    return count;
  }

  static void close(GifFileType* gif) { DGifCloseFile(gif, nullptr); }

  Bytes rest_;
  bool ended_ = false;
  int transparent_ = NO_TRANSPARENT_COLOR;
  std::unique_ptr<GifFileType, decltype(&close)> gif_{nullptr, close};
};

bool is_gif(std::string_view file) {
  return file.starts_with("GIF87a") || file.starts_with("GIF89a");
}

ImageHeader gif_header(Bytes file, const Limits& limits) { return Gif(file).header(limits); }

View decode_gif(const Decoding& job) {
  Gif gif(job.file);
  const bool labels = job.want == Want::Labels;
  const View indexes = make_image(labels ? job.pixels : job.spare, job.header.size, 1);
  gif.read_indexes(indexes);
  if (labels) return indexes;
  const auto palette = gif.palette();
  const View out = job.samples();
  for (size_t i = 0; i < out.size().area(); ++i) {
    std::memcpy(out.data + i * out.channels, palette[indexes.data[i]].data(),
                4);  // Into the slack.
  }
  return out;
}

}  // namespace

const Codec kGif{is_gif, gif_header, decode_gif};

}  // namespace safeio
