// A model bound to a request: the part that the user selected, and which data is for which input.
#pragma once

#include "frontends/model_file.h"
#include "io/data/file.h"
#include "trueshape/options.h"

namespace trueshape::checking {

// An array, a table or an image, with the name that the user gave it, if any.
struct UserData {
  std::string name;
  data::Item item;
};

// Reads the files. `role` is what findings call an array in memory: "input", "label".
std::vector<UserData> read_data(std::span<const Data> all, std::string_view role = "input");

// The data for one input, in that input's dtype.
struct InputData {
  Tensor tensor;
  std::string source;      // what findings call it: "x.npy"
  std::string adjustment;  // how it was changed to fit the input, if that is worth reporting
};

class BoundModel {
 public:
  // Throws if `given` names an input that the model lacks, or covers only some of the inputs. The
  // model must outlive this object.
  BoundModel(const ModelFile& model, const Options& options, std::span<const UserData> given = {});

  const ModelFile& model() const { return model_; }
  // The model lowered at its declared shapes, or at the shapes that the options give instead.
  const Program& declared() const { return declared_; }

  // The data for each input of declared(). `given` must have the names that it had at construction.
  // Throws if the model has inputs and nothing is given.
  std::vector<InputData> feed(std::span<const UserData> given) const;

  // The options that lower the same part of the model with these shapes for declared()'s inputs.
  LowerOptions options_at(std::span<const ReportedShape> shapes) const;
  Program lower_at(std::span<const ReportedShape> shapes) const {
    return lower(model_, options_at(shapes));
  }

 private:
  const ModelFile& model_;
  PixelScale scale_;
  Program declared_;
  std::vector<size_t> given_for_input_;
};

std::vector<Tensor> tensors_of(std::span<const InputData> data);
std::vector<ReportedShape> shapes_of(std::span<const InputData> data);
std::vector<ReportedShape> input_shapes(const Program& program);

}  // namespace trueshape::checking
