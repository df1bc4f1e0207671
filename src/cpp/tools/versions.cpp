#include "tools/versions.h"

#include <H5public.h>
#include <hwy/highway.h>
#include <jconfig.h>
#include <libdeflate.h>
#include <png.h>
#include <tiffio.h>

#include <opencv2/core/utility.hpp>

#include "errors/error.h"

namespace safeio {
namespace {

std::string dotted(int major, int minor, int patch) { return cat(major, '.', minor, '.', patch); }

/// libtiff gives "LIBTIFF, Version 4.5.0", and then its copyright lines.
std::string tiff_version() {
  std::string_view text = TIFFGetVersion();
  text = text.substr(0, text.find('\n'));
  return std::string(text.substr(text.rfind(' ') + 1));
}

}  // namespace

std::vector<std::pair<std::string, std::string>> library_versions() {
  constexpr int kTurbo = LIBJPEG_TURBO_VERSION_NUMBER;
  return {
      {"libjpeg-turbo", dotted(kTurbo / 1000000, kTurbo / 1000 % 1000, kTurbo % 1000)},
      {"libpng", png_get_libpng_ver(nullptr)},
      {"libtiff", tiff_version()},
      {"OpenCV", cv::getVersionString()},
      {"HDF5", dotted(H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE)},
      {"libdeflate", LIBDEFLATE_VERSION_STRING},
      {"Highway", dotted(HWY_MAJOR, HWY_MINOR, HWY_PATCH)},
  };
}

}  // namespace safeio
