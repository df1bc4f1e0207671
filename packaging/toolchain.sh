# shellcheck shell=bash disable=SC2034
# The compiler settings that the scripts in this folder share. Source this file.

GLIBC=2.28
case $(uname -m) in
  x86_64) CONDA_PLATFORM=linux-64 ;;
  *) CONDA_PLATFORM=linux-$(uname -m) ;;
esac

# use_toolchain DIR: builds with DIR/tools, and finds libraries in DIR/prefix alone.
use_toolchain() {
  local triple
  triple=$1/tools/bin/$(uname -m)-conda-linux-gnu
  export PATH=$1/tools/bin:$PATH CC=$triple-gcc CXX=$triple-g++
  # A section for each function lets the linker drop whatever safeio never calls.
  export CFLAGS="-fPIC -ffunction-sections -fdata-sections -fstack-protector-strong"
  CFLAGS+=" -ffile-prefix-map=$1=."
  export CXXFLAGS=$CFLAGS LDFLAGS="" PKG_CONFIG_LIBDIR=$1/prefix/lib/pkgconfig
  unset CMAKE_PREFIX_PATH CMAKE_ARGS PKG_CONFIG_PATH CPATH LIBRARY_PATH CONDA_PREFIX
  FOREIGN_PREFIXES="/;/usr;/usr/local;$1/tools"
}

# use_ccache DIR: caches compilations, if ccache is installed, wherever under DIR they happen.
use_ccache() {
  command -v ccache >/dev/null || return 0
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$1 CCACHE_NOHASHDIR=1
}
