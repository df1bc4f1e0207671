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
  find_path(${package}_INCLUDE ${header} PATH_SUFFIXES opencv5 opencv4)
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

find_package(Threads REQUIRED)
target_link_libraries(safeio_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

find_package(OpenCV CONFIG QUIET COMPONENTS core imgproc imgcodecs)
if(NOT OpenCV_FOUND)
  safeio_find_plain(OpenCV opencv2/imgcodecs.hpp opencv_imgcodecs opencv_imgproc opencv_core)
endif()
safeio_use(OpenCV_FOUND "OpenCV 4.6+" "libopencv-imgcodecs-dev" libopencv ${OpenCV_LIBS})

find_package(JPEG QUIET)
safeio_use(JPEG_FOUND "libjpeg-turbo 2.1.4+" libjpeg-dev libjpeg-turbo JPEG::JPEG)

find_package(PNG QUIET)
safeio_use(PNG_FOUND libpng libpng-dev libpng PNG::PNG)

find_package(TIFF 4.5 QUIET)
safeio_use(TIFF_FOUND "libtiff 4.5+" libtiff-dev libtiff TIFF::TIFF)

find_package(HDF5 QUIET COMPONENTS C)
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

find_package(hwy 1.0.3 CONFIG QUIET)
safeio_use(hwy_FOUND "Highway 1.0.3+" libhwy-dev libhwy hwy::hwy)

if(missing)
  message(FATAL_ERROR "safeio needs libraries that were not found:\n${missing}")
endif()
