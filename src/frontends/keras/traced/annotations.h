// The tracer marks the Python parts of a model in its configuration. A layer gets an annotation
// that lists its weights and sublayers. A function, such as a loss, is replaced by a stand-in that
// has an annotation. Writers remove both.
#pragma once

#include <filesystem>

#include "frontends/keras/document.h"

namespace trueshape::keras {

// The member of a description that holds its annotation.
constexpr std::string_view kAnnotation = "__traced__";

// Has the tracer mark the parts that the user has handed over. Without any, nothing changes.
// `path` is what the user named to load the document.
void annotate_python_parts(Document& document, const std::filesystem::path& path);

// Null if the description has no annotation, or if this process could not trace it.
const Json& annotation_of(const Json& description);

// Whether anything within a configuration is Python code that can be traced.
bool has_python_parts(const Json& configuration);

// The configuration as Keras saves it. It is a finding if Keras could not save one of its parts.
Json without_annotations(Json configuration, WeightKeys keys);

}  // namespace trueshape::keras
