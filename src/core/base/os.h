// Every call to the operating system that standard C++ lacks. A port needs to supply only these.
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

// A tag is a short text in a file's extended attributes, which a plain copy of the file does not
// get. It is always empty on a file system without such attributes.
std::string read_tag(const std::filesystem::path& path);
void write_tag(const std::filesystem::path& path, std::string_view text);

// The cores that this process may use, by its affinity and its container's quota.
int usable_cores();

// A counter that goes up in the child process after each fork.
int fork_count();

size_t physical_memory();

// The most memory that this process has had resident.
size_t peak_memory();

// What this process has resident now, apart from mapped files, which the system can drop.
size_t memory_in_use();

bool is_terminal(std::FILE* stream);

// Loads a shared library permanently, and makes its symbols visible to its plug-ins. Returns null
// on failure.
void* load_library(const char* name);
// Null if the library has none of that name.
void* find_symbol(void* library, const char* name);

// Sets an environment variable of this process, such as a library reads its settings from.
void set_variable_unless_set(const char* name, const char* value);

}  // namespace trueshape::os
