# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX, where PREFIX is the folder that install.sh filled.
cmake_minimum_required(VERSION 3.13)
project(classify C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(BAMAKO REQUIRED IMPORTED_TARGET bamako)

add_executable(classify classify.c)
set_target_properties(classify PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(classify PRIVATE -Wall -Wextra -pedantic -Werror)
target_link_libraries(classify PRIVATE PkgConfig::BAMAKO)
