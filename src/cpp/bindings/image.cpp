#include "bindings/bindings.h"
#include "image/codecs/samples.h"
#include "image/decoder.h"
#include "image/kernels/instructions.h"
#include "image/pad.h"
#include "image/resize.h"

namespace safeio::bindings {
namespace {

/// A decoder for each calling thread, so that its buffers and tables serve the next image too.
Decoder& decoder_for(const Limits& limits, size_t last_image_bytes) {
  constexpr size_t kMostKept = 32 << 20;
  thread_local std::optional<Decoder> decoder;
  thread_local Limits made_with;
  if (!decoder || made_with != limits || last_image_bytes > kMostKept) decoder.emplace(limits);
  made_with = limits;
  return *decoder;
}

py::array copy_out(const View& image, bool bgr) {
  py::array array(py::dtype(cat(image.dtype.kind, image.dtype.size)),
                  std::vector<py::ssize_t>{image.height, image.width, image.channels});
  auto* to = static_cast<uint8_t*>(array.mutable_data());
  without_gil([&] {
    if (bgr && image.channels > 1) return copy_as_bgr(image, to);
    for (int y = 0; y < image.height; ++y) {
      std::memcpy(to + y * image.row_bytes(), image.row(y), image.row_bytes());
    }
  });
  return array;
}

/// The array and the notices of one call of this thread's decoder.
template <class Decode>
py::tuple decoded(const py::buffer& file, bool exif, bool bgr, const Limits& limits,
                  Decode decode) {
  const BorrowedBytes borrowed(file);
  std::vector<Notice> notices;
  const View pixels = without_gil([&] {
    Decoder& decoder = decoder_for(limits, 0);
    const ImageHeader& header = decoder.open(borrowed.bytes(), exif);
    const View image = decode(decoder, header);
    bgr = bgr && header.picture;
    decoder.add_notices(notices);
    return image;
  });
  const py::array array = copy_out(pixels, bgr);
  decoder_for(limits, array.nbytes());
  return py::make_tuple(array, to_list(notices));
}

py::tuple decode(const py::buffer& file, int channels, bool exif, bool bgr, const Limits& limits) {
  if (channels != 0 && channels != 1 && channels != 3 && channels != 4) {
    throw Error(ErrorKind::Config, cat("channels must be 1, 3 or 4, not ", channels));
  }
  return decoded(file, exif, bgr, limits, [&](Decoder& decoder, const ImageHeader& header) {
    const Rect whole = Rect::whole(decoder.size());
    if (channels == 0 && !header.picture) return decoder.decode_deep(whole);
    return decoder.decode(whole, channels == 0 ? header.channels : channels);
  });
}

py::tuple decode_deep(const py::buffer& file, bool exif, const Limits& limits) {
  return decoded(file, exif, false, limits, [](Decoder& decoder, const ImageHeader&) {
    return decoder.decode_deep(Rect::whole(decoder.size()));
  });
}

py::dict read_header(const py::buffer& file, const Limits& limits) {
  const BorrowedBytes borrowed(file);
  const ImageHeader header = decoder_for(limits, 0).open(borrowed.bytes(), false);
  return py::dict("format"_a = header.format, "width"_a = header.size.width,
                  "height"_a = header.size.height, "channels"_a = header.channels,
                  "bits"_a = header.bits, "orientation"_a = header.orientation,
                  "bands"_a = header.bands, "dtype"_a = cat(header.dtype.kind, header.dtype.size),
                  "white"_a = header.white, "picture"_a = header.picture);
}

}  // namespace

void bind_image(py::module_& module) {
  module.def("decode", decode, "file"_a, "channels"_a, "exif"_a, "bgr"_a, "limits"_a);
  module.def("decode_deep", decode_deep, "file"_a, "exif"_a, "limits"_a);
  module.def("read_header", read_header, "file"_a, "limits"_a);
  module.def("instruction_sets", instruction_sets);
  module.def("use_instruction_set", use_instruction_set, "name"_a);

  py::class_<Size>(module, "Size").def(py::init<int, int>(), "width"_a, "height"_a);

  py::enum_<Filter>(module, "Filter")
      .value("NEAREST", Filter::Nearest)
      .value("LINEAR", Filter::Linear)
      .value("CUBIC", Filter::Cubic)
      .value("AREA", Filter::Area)
      .value("LANCZOS", Filter::Lanczos)
      .value("NEAREST_EXACT", Filter::NearestExact)
      .value("ANTIALIASED_LINEAR", Filter::AntialiasedLinear)
      .value("ANTIALIASED_CUBIC", Filter::AntialiasedCubic);

  py::enum_<PadMode>(module, "PadMode")
      .value("CONSTANT", PadMode::Constant)
      .value("EDGE", PadMode::Edge)
      .value("REFLECT", PadMode::Reflect)
      .value("SYMMETRIC", PadMode::Symmetric);

  py::enum_<Role>(module, "Role")
      .value("IMAGE", Role::Image)
      .value("MASK", Role::Mask)
      .value("BOXES", Role::Boxes)
      .value("KEYPOINTS", Role::Keypoints)
      .value("PER_BOX", Role::PerBox)
      .value("VOLUME", Role::Volume)
      .value("VOLUME_MASK", Role::VolumeMask);
  py::class_<Fill>(module, "Fill")
      .def(py::init<std::array<double, 4>, double>(), "image"_a, "mask"_a);
  py::class_<Padding>(module, "Padding")
      .def(py::init<int, int, int, int, PadMode, Fill>(), "left"_a, "top"_a, "right"_a, "bottom"_a,
           "mode"_a, "fill"_a);

  py::class_<Step, std::shared_ptr<Step>>(module, "Step")
      .def_property_readonly("touches_values", &Step::touches_values);
}

}  // namespace safeio::bindings
