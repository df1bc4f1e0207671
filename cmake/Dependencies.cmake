# Finds the native libraries and gathers them in the target `safeio_dependencies`.

add_library(safeio_dependencies INTERFACE)
set(missing "")

# Links the targets that follow the package names, or notes how to install the library.
macro(safeio_use found name apt conda)
  if(${found})
    target_link_libraries(safeio_dependencies INTERFACE ${ARGN})
  else()
    string(APPEND missing "  ${name}: apt install ${apt}, or conda install -c conda-forge ${conda}\n")
  endif()
endmacro()

# For libraries that Debian ships without their CMake package.
function(safeio_find_plain package header)
  find_path(${package}_INCLUDE ${header} PATH_SUFFIXES opencv5 opencv4 openjpeg-2.5 gdcm-3.0)
  if(NOT ${package}_INCLUDE)
    return()
  endif()
  add_library(plain_${package} INTERFACE IMPORTED)
  target_include_directories(plain_${package} INTERFACE ${${package}_INCLUDE})
  foreach(name ${ARGN})
    find_library(${name}_LIBRARY ${name})
    if(NOT ${name}_LIBRARY)
      return()
    endif()
    target_link_libraries(plain_${package} INTERFACE ${${name}_LIBRARY})
  endforeach()
  set(${package}_FOUND TRUE PARENT_SCOPE)
  set(${package}_LIBS plain_${package} PARENT_SCOPE)
endfunction()

# Counts a library as missing unless its header meets a preprocessor condition. The headers know
# their version even where no CMake package does. The library's targets follow.
function(safeio_require found header condition)
  if(NOT ${found})
    return()
  endif()
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/probes/${found})
  file(WRITE ${probe}.cpp "#include <${header}>\n#if !(${condition})\n#error too old\n#endif\n")
  try_compile(${found}_RECENT ${probe} ${probe}.cpp LINK_LIBRARIES ${ARGN})
  set(${found} ${${found}_RECENT} PARENT_SCOPE)
endfunction()

# Gives a plain library's folder of headers to the one source file that includes them.
function(safeio_confine package source)
  if(TARGET plain_${package})
    set_target_properties(plain_${package} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-isystem;${${package}_INCLUDE}")
  endif()
endfunction()

find_package(Threads REQUIRED)
target_link_libraries(safeio_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# Part of the C library, except in conda, whose header renames the functions.
find_package(Iconv QUIET)
safeio_use(Iconv_FOUND iconv libc6-dev libiconv Iconv::Iconv)

safeio_find_plain(simdjson simdjson.h simdjson)
safeio_use(simdjson_FOUND "simdjson 3+" libsimdjson-dev simdjson ${simdjson_LIBS})

find_package(OpenCV CONFIG QUIET COMPONENTS core imgproc imgcodecs)
if(NOT OpenCV_FOUND)
  safeio_find_plain(OpenCV opencv2/imgcodecs.hpp opencv_imgcodecs opencv_imgproc opencv_core)
endif()
safeio_require(OpenCV_FOUND opencv2/core/version.hpp
               "CV_VERSION_MAJOR * 100 + CV_VERSION_MINOR >= 406" ${OpenCV_LIBS})
safeio_use(OpenCV_FOUND "OpenCV 4.6+" "libopencv-imgcodecs-dev" libopencv ${OpenCV_LIBS})

find_package(JPEG QUIET)
safeio_require(JPEG_FOUND jconfig.h "LIBJPEG_TURBO_VERSION_NUMBER >= 2001004" JPEG::JPEG)
safeio_use(JPEG_FOUND "libjpeg-turbo 2.1.4+" libjpeg-dev libjpeg-turbo JPEG::JPEG)

set(JPEG12_FOUND ${JPEG_FOUND})
safeio_require(JPEG12_FOUND jconfig.h "LIBJPEG_TURBO_VERSION_NUMBER >= 3000000" JPEG::JPEG)
if(NOT JPEG12_FOUND)
  safeio_find_plain(JPEG12 gdcmjpeg/12/jpeglib.h gdcmjpeg12)
  safeio_use(JPEG12_FOUND "12-bit JPEG (libjpeg-turbo 3+, or GDCM)" libgdcm-dev libjpeg-turbo
             ${JPEG12_LIBS})
  safeio_confine(JPEG12 src/cpp/image/jpeg/library_12_bits.cpp)
  set_source_files_properties(src/cpp/image/jpeg/library_12_bits.cpp
                              PROPERTIES COMPILE_DEFINITIONS SAFEIO_GDCM_JPEG)
endif()

find_package(PNG 1.6 QUIET)
safeio_use(PNG_FOUND "libpng 1.6+" libpng-dev libpng PNG::PNG)

find_package(TIFF 4.5 QUIET)
safeio_use(TIFF_FOUND "libtiff 4.5+" libtiff-dev libtiff TIFF::TIFF)

find_package(GIF 5.1 QUIET)
safeio_use(GIF_FOUND "giflib 5.1+" libgif-dev giflib GIF::GIF)

find_package(WebP CONFIG QUIET)
if(TARGET WebP::webpdemux)
  set(WebP_LIBS WebP::webpdemux)
else()
  safeio_find_plain(WebP webp/demux.h webpdemux webp)
endif()
safeio_use(WebP_FOUND libwebp libwebp-dev libwebp ${WebP_LIBS})

safeio_find_plain(libavif avif/avif.h avif)
safeio_require(libavif_FOUND avif/avif.h "AVIF_VERSION >= 110000" ${libavif_LIBS})
safeio_use(libavif_FOUND "libavif 0.11+" libavif-dev libavif ${libavif_LIBS})

# Debian's CMake package for it stops the build unless OpenJPEG's programs are installed too.
safeio_find_plain(OpenJPEG openjpeg.h openjp2)
safeio_confine(OpenJPEG src/cpp/image/codecs/jpeg2000.cpp)
safeio_use(OpenJPEG_FOUND "OpenJPEG 2.5+" libopenjp2-7-dev openjpeg ${OpenJPEG_LIBS})

find_package(HDF5 QUIET COMPONENTS C)
if(HDF5_VERSION AND HDF5_VERSION VERSION_LESS 1.10.5)
  set(HDF5_FOUND FALSE)
endif()
safeio_use(HDF5_FOUND "HDF5 1.10.5+" libhdf5-dev hdf5 HDF5::HDF5)

find_package(libdeflate CONFIG QUIET)
if(TARGET libdeflate::libdeflate_shared)
  set(libdeflate_LIBS libdeflate::libdeflate_shared)
elseif(TARGET libdeflate::libdeflate_static)
  set(libdeflate_LIBS libdeflate::libdeflate_static)
else()
  safeio_find_plain(libdeflate libdeflate.h deflate)
endif()
safeio_use(libdeflate_FOUND libdeflate libdeflate-dev libdeflate ${libdeflate_LIBS})

safeio_find_plain(Blosc blosc.h blosc)
safeio_require(Blosc_FOUND blosc.h "BLOSC_VERSION_MINOR >= 21" ${Blosc_LIBS})
safeio_use(Blosc_FOUND "Blosc 1.21+" libblosc-dev blosc ${Blosc_LIBS})

safeio_find_plain(LZ4 lz4.h lz4)
safeio_use(LZ4_FOUND LZ4 liblz4-dev lz4-c ${LZ4_LIBS})

safeio_find_plain(Zstd zstd.h zstd)
safeio_use(Zstd_FOUND Zstandard libzstd-dev zstd ${Zstd_LIBS})

find_package(ZLIB QUIET)
safeio_use(ZLIB_FOUND zlib zlib1g-dev zlib ZLIB::ZLIB)

find_package(hwy 1.0.3 CONFIG QUIET)
safeio_use(hwy_FOUND "Highway 1.0.3+" libhwy-dev libhwy hwy::hwy)

if(missing)
  message(FATAL_ERROR "safeio needs libraries that are missing or too old:\n${missing}")
endif()
