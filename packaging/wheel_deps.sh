#!/bin/bash
# shellcheck disable=SC2016  # $(REPO_URI) is apt's syntax
# Builds the static libraries that the wheel bundles: wheel_deps.sh DIR
#
#   DIR/tools     conda-forge's GCC, which targets glibc 2.28, and the build tools
#   DIR/src       the sources: Debian's source packages, and OpenCV from its Python sdist
#   DIR/prefix    the libraries and headers
#   DIR/licenses  a folder of licence texts for each library, named with its version
#   DIR/done      one file for each finished step; delete it to repeat the step
set -euo pipefail

DEBIAN_SUITE=trixie
NEXT_SUITE=forky # For libjpeg-turbo 3, which decodes 12 bits, and a recent libavif.
OPENCV_SDIST=4.12.0.88

mkdir -p "${1:?usage: wheel_deps.sh DIR}"/{src,prefix,licenses,done,logs}
deps=$(realpath "$1")
prefix=$deps/prefix
source "$(dirname "$0")/toolchain.sh"

# step NAME COMMAND...: runs COMMAND unless it has already succeeded with these arguments.
step() {
  local name=$1 log=$deps/logs/$1.log
  shift
  [[ -f $deps/done/$name && $(<"$deps/done/$name") == "$*" ]] && return
  echo "wheel: preparing $name"
  # Testing the subshell's status directly would switch off `set -e` inside it.
  set +e
  (set -e; "$@") >"$log" 2>&1
  local status=$?
  set -e
  if ((status)); then
    tail -n 30 "$log" >&2
    echo "wheel: $name failed; the whole log is $log" >&2
    exit 1
  fi
  echo "$*" >"$deps/done/$name"
}

# apt-get with its own sources and state, so that the system's are untouched.
private_apt() {
  apt-get -o Dir::Etc::SourceList="$deps/apt/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$deps/apt/lists" -o Dir::Cache="$deps/apt/cache" "$@"
}

index_debian_sources() {
  local suite=$1 next=$2 keyring=/usr/share/keyrings/debian-archive-keyring.gpg main security
  main=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  security=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian-Security' | sed -n 1p)
  if [[ -z $main ]]; then
    echo "apt knows no Debian mirror. Build on Debian, after apt-get update."
    return 1
  fi
  mkdir -p "$deps"/apt/{lists/partial,cache/archives/partial}
  {
    echo "deb-src [signed-by=$keyring] $main $suite main"
    echo "deb-src [signed-by=$keyring] $main $next main"
    [[ -z $security ]] || echo "deb-src [signed-by=$keyring] $security $suite-security main"
  } >"$deps/apt/sources.list"
  private_apt --error-on=any update
}

# newest_source PACKAGE: prints PACKAGE=VERSION, by $SUITE or else $DEBIAN_SUITE, with its updates.
newest_source() {
  local best=0 version
  for version in $(/usr/lib/apt/apt-helper cat-file \
    "$deps"/apt/lists/*_dists_"${SUITE:-$DEBIAN_SUITE}"*_Sources* |
    awk -v name="$1" '$1 == "Package:" { ours = $2 == name } ours && $1 == "Version:" { print $2 }'); do
    if dpkg --compare-versions "$version" gt "$best"; then best=$version; fi
  done
  echo "$1=$best"
}

# cmake_install SOURCE OPTION...
cmake_install() {
  local build=$PWD/_build source=$1
  shift
  cmake -S "$source" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR:PATH=lib -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_IGNORE_PREFIX_PATH="$FOREIGN_PREFIXES" -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "$@"
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  cmake --install "$build"
  # The CMake package of a static libtiff names targets that it never defines.
  rm -rf "$build" "$prefix/lib/cmake/tiff"
}

# Debian's zlib lacks a Windows file that its CMake build asks for.
configure_install() {
  CFLAGS="$CFLAGS -O3" ./configure --prefix="$prefix" "$@"
  make install
}

meson_install() {
  meson setup _build --prefix "$prefix" --libdir lib --buildtype release --default-library static "$@"
  meson install -C _build
  rm -rf _build
}

enter_empty_folder() {
  rm -rf "$1"
  mkdir "$1"
  cd "$1"
}

# keep_licenses NAME VERSION FILE...
keep_licenses() {
  local folder=$deps/licenses/$1-$2
  rm -rf "$deps/licenses/$1"-[0-9]*
  mkdir -p "$folder"
  cp "${@:3}" "$folder"
}

# from_debian PACKAGE 'LICENCE FILES' BUILD_COMMAND...: builds with Debian's security patches.
from_debian() {
  local package=$1 licenses=$2 version
  shift 2
  enter_empty_folder "$deps/src/$package"
  private_apt source --only-source "$(newest_source "$package")"
  cd ./*/
  "$@"
  version=$(dpkg-parsechangelog --show-field Version)
  # shellcheck disable=SC2086  # a list of names
  keep_licenses "$package" "${version#*:}" $licenses debian/copyright
}

# from_upstream PACKAGE LICENCE_FILE BUILD_COMMAND...: builds the release that Debian starts from.
from_upstream() {
  local package=$1 license=$2 version
  shift 2
  enter_empty_folder "$deps/src/$package"
  private_apt source --only-source --tar-only "$(newest_source "$package")"
  version=$(echo "$package"_*.orig.tar.* | sed -E 's/.*_(.*)\.orig\..*/\1/')
  tar -xf "$package"_*.orig.tar.* --strip-components 1
  "$@"
  keep_licenses "$package" "$version" "$license"
}

# from_conda PACKAGE FILE...: takes headers and libraries that conda-forge has built.
from_conda() {
  local package=$1 folder
  shift
  rm -rf "$deps/src/$package"
  micromamba create -y -p "$deps/src/$package" -c conda-forge --no-deps "$package"
  cd "$deps/src/$package"
  cp --recursive --dereference --parents "$@" "$prefix"
  folder=$(python -c 'import json, sys; print(json.load(sys.stdin)["extracted_package_dir"])' \
    <conda-meta/"$package"-*.json)
  keep_licenses "$package" "$(basename "$folder" | rev | cut -d- -f2 | rev)" "$folder"/info/licenses/*
}

# Most of OpenCV's build time goes to code that the linker would drop. If safeio comes to call
# something that is removed here, audit_wheel.py names the symbol.
trim_opencv() {
  find modules/imgproc/src -maxdepth 1 -name '*.cpp' -regextype posix-extended \
    ! -regex '.*/(color|color_[a-z.]*|demosaicing|drawing|hershey_fonts|imgwarp.*|resize.*|tables)\.cpp' \
    -delete
  rm modules/core/src/{async,batch_distance,bindings_utils,command_line_parser,conjugate_gradient}.cpp \
    modules/core/src/{directx,downhill_simplex,dxt,kmeans,lda,lpsolver,pca,va_intel,persistence*}.cpp \
    modules/core/src/{convert_c,matrix_c,stat_c,datastructs,norm*,minmax*,out}.cpp
  # Only the conversions of channels and of types are worth a copy for each instruction set.
  sed -i -E '/\((color_rgb|convert) /! s/^(ocv_add_dispatched_file\(\w+) .*/\1)/' \
    modules/{core,imgproc}/CMakeLists.txt
}

# from_opencv_sdist VERSION OPTION...
from_opencv_sdist() {
  local version=$1
  shift
  cd "$deps/src"
  compgen -G "opencv?python?headless-$version.tar.gz" ||
    python -m pip download --no-deps --no-binary :all: --no-build-isolation \
      "opencv-python-headless==$version"
  rm -rf opencv
  mkdir opencv
  tar -xf opencv?python?headless-"$version".tar.gz -C opencv --strip-components 1
  cd opencv/opencv
  trim_opencv
  cmake_install . "$@"
  keep_licenses opencv "${version%.*}" LICENSE COPYRIGHT modules/core/3rdparty/SoftFloat/COPYING.txt
}

# HDF5 finds Szip only through a CMake package, and merely warns when it builds without a filter.
install_hdf5() {
  cat >szip-config.cmake <<CMAKE
add_library(sz SHARED IMPORTED GLOBAL)
set_target_properties(sz PROPERTIES IMPORTED_LOCATION "$prefix/lib/libsz.so" OUTPUT_NAME sz)
set(SZIP_INCLUDE_DIR "$prefix/include")
set(SZIP_LIBRARIES sz)
CMAKE
  cmake_install . -DSZIP_DIR="$PWD" -DLIBAEC_PACKAGE_NAME=szip "$@"
  grep 'define H5_HAVE_FILTER_DEFLATE' "$prefix/include/H5pubconf.h"
  grep 'define H5_HAVE_FILTER_SZIP' "$prefix/include/H5pubconf.h"
}

# pybind11's headers and GCC's C++ library are compiled into the module too.
keep_toolchain_licenses() {
  keep_licenses pybind11 "$(python -m pybind11 --version)" \
    "$deps"/tools/lib/python3.11/site-packages/pybind11-*.dist-info/licenses/LICENSE
  keep_licenses libstdcxx "$("$CXX" -dumpfullversion)" /usr/share/common-licenses/GPL-3 \
    "$deps/tools/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION"
}

step tools micromamba create -y -p "$deps/tools" -c conda-forge "gcc_$CONDA_PLATFORM=14" \
  "gxx_$CONDA_PLATFORM=14" "sysroot_$CONDA_PLATFORM=$GLIBC" nasm cmake ninja patchelf python=3.11 pip
use_toolchain "$deps"
# The last three are for OpenCV's setup.py, which pip runs in order to download the sdist.
step python-tools python -m pip install auditwheel wheel meson pybind11 \
  scikit-build==0.18.1 'setuptools<70' numpy
step toolchain-licenses keep_toolchain_licenses
step debian-index index_debian_sources "$DEBIAN_SUITE" "$NEXT_SUITE"

step zlib from_debian zlib LICENSE configure_install --static
step libdeflate from_upstream libdeflate COPYING cmake_install . \
  -DLIBDEFLATE_BUILD_SHARED_LIB=OFF -DLIBDEFLATE_BUILD_GZIP=OFF
SUITE=$NEXT_SUITE step libjpeg-turbo from_debian libjpeg-turbo 'LICENSE.md README.ijg' \
  cmake_install . -DENABLE_SHARED=OFF -DWITH_{TURBOJPEG,TOOLS,TESTS}=OFF -DREQUIRE_SIMD=ON \
  -DCMAKE_POSITION_INDEPENDENT_CODE=ON
step libpng from_conda libpng lib/libpng16.a include/{png,pngconf,pnglibconf}.h
step libwebp from_debian libwebp 'COPYING PATENTS' cmake_install . \
  -DWEBP_BUILD_{ANIM_UTILS,CWEBP,DWEBP,GIF2WEBP,IMG2WEBP,VWEBP,WEBPINFO,WEBPMUX,EXTRAS}=OFF
step zstd from_debian libzstd LICENSE cmake_install build/cmake \
  -DZSTD_{BUILD_SHARED,BUILD_PROGRAMS,BUILD_DICTBUILDER,LEGACY_SUPPORT,MULTITHREAD_SUPPORT}=OFF
step liblzma from_conda liblzma-static lib/liblzma.a
step liblzma-headers from_conda liblzma-devel include/lzma.h include/lzma
step lerc from_upstream lerc LICENSE cmake_install .
# JBIG's library is under the GPL.
step libtiff from_debian tiff LICENSE.md cmake_install . \
  -Dtiff-{tools,tests,contrib,docs}=OFF -D{cxx,jbig}=OFF -D{lerc,lzma}=ON

step openjpeg from_conda openjpeg lib/libopenjp2.a include/openjpeg-2.5
# conda-forge has it only as a shared library, which auditwheel copies and renames.
step giflib from_conda giflib lib/libgif.so{,.7} include/gif_lib.h
step dav1d from_upstream dav1d COPYING meson_install -D{logging,enable_tools,enable_tests}=false
SUITE=$NEXT_SUITE step libavif from_debian libavif LICENSE cmake_install . \
  -DAVIF_CODEC_DAV1D=SYSTEM -DAVIF_LIBYUV=OFF

step lz4 from_upstream lz4 lib/LICENSE cmake_install build/cmake -DLZ4_BUILD_CLI=OFF
step blosc from_upstream c-blosc LICENSE.txt cmake_install . \
  -DBUILD_{SHARED,TESTS,FUZZERS,BENCHMARKS}=OFF -DPREFER_EXTERNAL_{LZ4,ZLIB,ZSTD}=ON
step simdjson from_upstream simdjson LICENSE cmake_install .

step opencv from_opencv_sdist "$OPENCV_SDIST" -DBUILD_LIST=core,imgproc,imgcodecs \
  -DBUILD_{ZLIB,JPEG,PNG,TIFF,WEBP,TESTS,PERF_TESTS,EXAMPLES,JAVA,opencv_apps}=OFF \
  -DWITH_{IPP,ITT,OPENCL,OPENEXR,OPENJPEG,JASPER,AVIF,GDAL,GDCM,LAPACK,EIGEN,VA,VA_INTEL}=OFF \
  -DWITH_{ADE,PROTOBUF,FLATBUFFERS,FFMPEG,GSTREAMER,GTK,V4L,1394,VTK,OBSENSOR}=OFF \
  -DWITH_{CAROTENE,KLEIDICV}=OFF -DCV_TRACE=OFF -DPARALLEL_ENABLE_PLUGINS=OFF

step highway from_debian highway 'LICENSE LICENSE-BSD3' cmake_install . -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
# Szip for HDF5. conda-forge has it only as shared libraries, which auditwheel copies and renames.
step libaec from_conda libaec lib/lib{sz.so,sz.so.2,aec.so.0} include/{szlib,libaec}.h
# safeio calls it only for the rarer filters, so it is optimized little.
step hdf5 from_debian hdf5 'COPYING COPYING_LBNL_HDF5' install_hdf5 \
  -DHDF5_BUILD_{TOOLS,UTILS,EXAMPLES,HL_LIB,CPP_LIB,FORTRAN,JAVA}=OFF \
  -DHDF5_ENABLE_{Z_LIB_SUPPORT,SZIP_SUPPORT,SZIP_ENCODING}=ON \
  -DHDF5_DISABLE_COMPILER_WARNINGS=ON -DCMAKE_C_FLAGS_RELEASE='-O1 -DNDEBUG'
