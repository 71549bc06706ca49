// imports.js defines these functions.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

void announce_end(int status);
int run_guarded(void* call);

// The rest go to `Values` in js/src/wasm/values.ts, which explains them. A value is a position in
// its table, which C++ only passes back.
enum class ValueKind : uint8_t { kAbsent, kFlag, kNumber, kText, kList, kTypedArray, kObject };

ValueKind value_kind(void* value);
double value_number(void* value);
size_t value_size(void* value);
void value_copy(void* value, void* to);
void* value_item(void* list, size_t index);
void* value_member(void* object, const char* name);

void* value_make_scalar(ValueKind kind, double number);
void* value_make_text(const char* text, size_t bytes);
void* value_make_typed_array(const char* dtype, const void* data, size_t bytes);
void* value_make_list(void* const* items, size_t count);
void* value_make_object(const void* members, size_t count);

}  // extern "C"
