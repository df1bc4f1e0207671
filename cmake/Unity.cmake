# Compiles a target's sources a folder at a time. Most of the time that one small file takes goes to
# parsing and instantiating what all the others use too. So a name that is private to a file must be
# unique in its folder. -DCMAKE_UNITY_BUILD=OFF compiles each file alone.
option(CMAKE_UNITY_BUILD "Compile the sources of a folder together" ON)

function(safeio_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    # A vector kernel includes itself once for each instruction set, and stays alone.
    file(STRINGS ${source} is_kernel REGEX "<hwy/foreach_target.h>")
    if(NOT is_kernel)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
