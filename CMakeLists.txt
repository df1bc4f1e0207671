cmake_minimum_required(VERSION 3.22)
project(safeio LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

option(SAFEIO_PYTHON "Build the Python extension" ON)
option(SAFEIO_NATIVE_TESTS "Build the sanitizers' driver and the fuzz targets" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Unity.cmake)

# The core holds no Python, so that sanitizers and fuzzers link it directly.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/cpp/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/cpp/bindings/")
add_library(safeio_core STATIC ${core_sources})
safeio_compile_by_folder(safeio_core)
target_include_directories(safeio_core PUBLIC src/cpp)
target_link_libraries(safeio_core PUBLIC safeio_dependencies)
# A fused multiply-add rounds differently, and pixels must not depend on the processor.
target_compile_options(safeio_core PUBLIC -Wall -Wextra -Wno-missing-field-initializers
                                          -ffp-contract=off
                                          $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>) # GCC 12 misfires.

if(SAFEIO_NATIVE_TESTS)
  add_subdirectory(tests/native)
endif()

if(SAFEIO_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS src/cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE safeio_core)
  set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
  target_compile_options(_core PRIVATE -O1) # Glue only; this halves its build time.
  # With one exported symbol, the module cannot clash with cv2's or h5py's copy of a library.
  target_link_options(_core PRIVATE "LINKER:--as-needed"
                      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  install(TARGETS _core LIBRARY DESTINATION safeio)
endif()
