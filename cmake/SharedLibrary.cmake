# What the main library and its companions have in common.

# Makes the shared library `target` self-contained, and has it export exactly the list in exports/`stem`.*.
function(oarlock_seal_shared_library target stem)
  set(list "${PROJECT_SOURCE_DIR}/exports/${stem}")
  oarlock_link_cxx_runtime_statically(${target})
  if(WIN32)
    target_sources(${target} PRIVATE "${list}.def")
    set_target_properties(${target} PROPERTIES PREFIX "")
  elseif(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbols_list,${list}.apple.txt" LINKER:-dead_strip)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${list}.apple.txt")
  else()
    target_link_options(${target} PRIVATE
      "LINKER:--version-script,${list}.map" LINKER:--no-undefined LINKER:-z,relro,-z,now)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${list}.map")
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Protobuf's headers include <iostream>, which names this symbol only to have std::cout and the locales set up.
    target_link_options(${target} PRIVATE LINKER:--defsym,_ZSt21ios_base_library_initv=0)
  endif()
  if(NOT MSVC AND NOT APPLE)
    target_link_options(${target} PRIVATE LINKER:--gc-sections)
  endif()

  install(TARGETS ${target}
    RUNTIME DESTINATION bin COMPONENT libraries
    LIBRARY DESTINATION lib COMPONENT libraries
    ARCHIVE DESTINATION lib COMPONENT libraries)
  install(FILES "${list}.def" DESTINATION share/oarlock COMPONENT libraries)

  # The import library that MinGW writes is for MinGW alone. This one is for Microsoft's linker.
  if(MINGW)
    find_program(OARLOCK_LLVM_DLLTOOL llvm-dlltool REQUIRED)
    set(import_library "${PROJECT_BINARY_DIR}/lib/${target}.lib")
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND "${OARLOCK_LLVM_DLLTOOL}" -m "$<IF:$<EQUAL:${CMAKE_SIZEOF_VOID_P},8>,i386:x86-64,i386>"
        -d "${list}.def" -l "${import_library}"
      BYPRODUCTS "${import_library}"
      VERBATIM)
    install(FILES "${import_library}" DESTINATION lib COMPONENT libraries)
  endif()
endfunction()
