# For find_package(bamako). The target bamako::bamako is the shared library, and bamako::static the static one.
if(TARGET bamako::bamako)
    return()
endif()

# Everything is found from this file, so that the installed folders can be moved. Where /lib is a link to /usr/lib,
# only the real path leads to /usr/include.
get_filename_component(_bamako_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_bamako_libraries "${_bamako_here}/../.." ABSOLUTE)
get_filename_component(_bamako_headers "${_bamako_libraries}/../include" ABSOLUTE)
if(NOT EXISTS "${_bamako_headers}/bamako.h")
    # Debian keeps each architecture's libraries one folder deeper.
    get_filename_component(_bamako_headers "${_bamako_libraries}/../../include" ABSOLUTE)
endif()

add_library(bamako::bamako SHARED IMPORTED)
set_target_properties(bamako::bamako PROPERTIES
    IMPORTED_LOCATION "${_bamako_libraries}/libbamako.so.1"
    IMPORTED_SONAME libbamako.so.1)

add_library(bamako::static STATIC IMPORTED)
set_target_properties(bamako::static PROPERTIES
    IMPORTED_LOCATION "${_bamako_libraries}/libbamako.a"
    INTERFACE_LINK_LIBRARIES "-pthread;dl;m")

# bamako.hpp needs C++17. A project that has only C cannot ask for that.
get_property(_bamako_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(";${_bamako_languages};" MATCHES ";CXX;")
    set_property(TARGET bamako::bamako bamako::static PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_17)
endif()
set_property(TARGET bamako::bamako bamako::static PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${_bamako_headers}")

unset(_bamako_here)
unset(_bamako_libraries)
unset(_bamako_headers)
unset(_bamako_languages)
