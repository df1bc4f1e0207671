# What the self-contained wheel adds to the ordinary build. wheel.sh passes this file as
# CMAKE_PROJECT_INCLUDE.

set(HDF5_USE_STATIC_LIBRARIES ON)

# HDF5's package asks for Szip by its bare name.
find_library(bundled_sz sz REQUIRED)
add_library(sz SHARED IMPORTED)
set_target_properties(sz PROPERTIES IMPORTED_LOCATION "${bundled_sz}")

# manylinux promises only a libstdc++ that is too old for C++20. libgcc stays shared: a second
# unwinder aborts when Python ends a daemon thread that is inside this module.
add_link_options(-static-libstdc++ "LINKER:--gc-sections" "LINKER:-z,relro,-z,now,-z,noexecstack")

# Modules built with the same pybind11 share their exception translators. This name keeps ours
# apart, so that no exception crosses between our libstdc++ and, say, PyTorch's.
add_compile_definitions(PYBIND11_COMPILER_TYPE="safeio")

# A static libtiff, libavif or Blosc does not bring the libraries of its codecs with it.
foreach(name dav1d webp sharpyuv lz4 zstd lzma Lerc deflate jpeg z)
  find_library(bundled_${name} lib${name}.a REQUIRED)
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " \"${bundled_${name}}\"")
endforeach()

# HDF5 converts half floats with routines that manylinux's libgcc_s lacks. The archive has them,
# and no unwinder.
string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -lgcc")

# Parsing these again for each file would be much of the build.
cmake_language(DEFER CALL target_precompile_headers safeio_core PRIVATE <algorithm> <array> <atomic>
  <cmath> <condition_variable> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <span> <sstream> <string> <thread> <unordered_map> <variant> <vector>)
