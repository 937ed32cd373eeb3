# SPDX-License-Identifier: MIT-0
cmake_minimum_required(VERSION 3.13)
project(eeg C)

add_library(eeg_model STATIC "src/eeg.c" "src/eeg_store.c")
add_library(lobekit::eeg ALIAS eeg_model)
target_include_directories(eeg_model PUBLIC src)
target_compile_features(eeg_model PUBLIC c_std_99)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
  add_executable(eeg_example examples/example.c)
  target_link_libraries(eeg_example PRIVATE lobekit::eeg)
endif()
