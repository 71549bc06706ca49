// A model in any format.
#pragma once

#include <filesystem>
#include <memory>

#include "core/ir/program.h"
#include "frontends/model_document.h"
#include "trueshape/format.h"

namespace trueshape {

// Holds a document of any framework by value: a copy can be edited without changing the original.
class AnyDocument {
 public:
  AnyDocument() = default;
  template <std::derived_from<ModelDocument> T>
  AnyDocument(T document) : held_(std::make_unique<T>(std::move(document))), copy_(copy_as<T>) {}

  AnyDocument(const AnyDocument& other)
      : held_(other.held_ ? other.copy_(*other.held_) : nullptr), copy_(other.copy_) {}
  AnyDocument(AnyDocument&&) = default;
  AnyDocument& operator=(AnyDocument other) noexcept {
    held_ = std::move(other.held_);
    copy_ = other.copy_;
    return *this;
  }
  ~AnyDocument() = default;

  const ModelDocument& operator*() const { return *held_; }
  ModelDocument& operator*() { return *held_; }
  const ModelDocument* operator->() const { return held_.get(); }
  ModelDocument* operator->() { return held_.get(); }

 private:
  template <class T>
  static std::unique_ptr<ModelDocument> copy_as(const ModelDocument& document) {
    return std::make_unique<T>(static_cast<const T&>(document));
  }

  std::unique_ptr<ModelDocument> held_;
  std::unique_ptr<ModelDocument> (*copy_)(const ModelDocument&) = nullptr;
};

struct ModelFile {
  // For work that is particular to one framework. Null if the document is of any other.
  template <std::derived_from<ModelDocument> T>
  const T* as() const {
    return dynamic_cast<const T*>(&*document);
  }
  template <std::derived_from<ModelDocument> T>
  T* as() {
    return dynamic_cast<T*>(&*document);
  }

  std::filesystem::path path;
  Format format = Format::kKerasH5;
  AnyDocument document;
};

Program lower(const ModelFile& model, const LowerOptions& options);

}  // namespace trueshape
