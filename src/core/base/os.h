// Every call to the operating system that standard C++ lacks. A port supplies these and no more.
#pragma once

#include <cstdio>
#include <filesystem>

#include "core/base/bytes.h"

namespace trueshape::os {

// A file's contents: a copy, unless this thread borrows files (see borrowed_files.h). A file that
// cannot be read is a `bad-file` finding.
Bytes map_file(const std::filesystem::path& path);

// If these bytes are part of a mapped file, they stop counting as resident until they are next
// read.
void release_file_pages(const void* data, size_t size);

// Asks for whatever huge pages fit within these bytes.
void prefer_huge_pages(void* data, size_t size);

// Waits until what was written to `file` is on the disk. Returns false and sets errno on failure.
bool sync_to_disk(std::FILE* file);

// Gives `to` the mode of `from`, and its owner and group where that is allowed. It does nothing if
// there is no `from`.
void copy_access(const std::filesystem::path& from, const std::filesystem::path& to);

// A short text that the file system keeps beside a file's contents, and that a copy does not get.
// It is always empty where the file system has no place for it.
std::string read_tag(const std::filesystem::path& path);
void write_tag(const std::filesystem::path& path, std::string_view text);

// The cores that this process may use, by its affinity and its container's quota.
int usable_cores();

// Rises in the child at each fork.
int fork_count();

size_t physical_memory();

// The most memory that this process has had resident.
size_t peak_memory();

// What this process has resident now, apart from mapped files, which the system can drop.
size_t memory_in_use();

bool is_terminal(std::FILE* stream);

// Loads a shared library for good, and lets its plug-ins see its symbols. Null if it cannot.
void* load_library(const char* name);
// Null if the library has none of that name.
void* find_symbol(void* library, const char* name);

// Of this process's environment, from which libraries take their settings.
void set_variable_unless_set(const char* name, const char* value);

}  // namespace trueshape::os
