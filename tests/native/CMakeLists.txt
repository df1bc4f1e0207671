# Programs that link the core directly. scripts/native_build.sh sets the sanitizers' flags.

# Parsing these again for each file would be most of an unoptimized build.
target_precompile_headers(safeio_core PRIVATE <algorithm> <array> <atomic> <cmath>
  <condition_variable> <deque> <functional> <map> <memory> <mutex> <optional> <span> <sstream>
  <string> <thread> <unordered_map> <variant> <vector>)
# To share that header, the programs take the core's -fPIC and not -fPIE.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-fPIC)

function(safeio_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE safeio_core)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${name} REUSE_FROM safeio_core)
  endif()
endfunction()

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_*.cpp)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  safeio_add_program(${name} ${source})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer LINKER:--as-needed)
endforeach()

safeio_add_program(driver driver/main.cpp driver/recipes.cpp driver/schedules.cpp)
target_include_directories(driver PRIVATE .)
