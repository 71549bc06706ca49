// The calls to the operating system, besides os.h's, that loading a library takes.
#pragma once

namespace trueshape::os {

// Loads a shared library for good, and lets its plug-ins see its symbols. Null if it cannot.
void* load_library(const char* name);
// Null if the library has none of that name.
void* find_symbol(void* library, const char* name);

// Of this process's environment, from which libraries take their settings.
void set_variable_unless_set(const char* name, const char* value);

}  // namespace trueshape::os
