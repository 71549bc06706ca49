// The target for the bytecode of a Lambda.
#include "convert/layers/translate.h"
#include "core/base/base64.h"
#include "frontends/keras/lambda/lambda.h"
#include "fuzz/targets.h"

namespace trueshape::fuzz {
namespace {

// A Lambda that is given `input_count` tensors. Its settings are the function's own.
keras::Document model_around(Json config, int input_count, const char* keras_version) {
  Json::Array layers;
  Json::Array inputs;
  for (int i = 0; i < input_count; ++i) {
    const std::string name = fmt::format("x{}", i);
    const Json::Object settings = {{"name", name}, {"batch_input_shape", Json::Array{{}, 3, 4}}};
    layers.emplace_back(Json::Object{{"class_name", "InputLayer"}, {"config", settings}});
    inputs.emplace_back(Json::Array{name, 0, 0});
  }
  config.member("name") = "y";
  layers.emplace_back(Json::Object{{"class_name", "Lambda"},
                                   {"config", std::move(config)},
                                   {"inbound_nodes", Json::Array(1, inputs)}});
  const Json::Object wiring = {{"name", "model"},
                               {"layers", layers},
                               {"input_layers", inputs},
                               {"output_layers", Json::Array{"y", 0, 0}}};
  keras::Document document;
  document.model = Json::Object{{"class_name", "Functional"}, {"config", wiring}};
  document.keras_version = keras_version;
  document.generation = keras::generation_of(keras_version, document.model);
  document.keys = keras::WeightKeys::kByName;
  return document;
}

}  // namespace

// The first byte chooses what surrounds the function, and the rest is its marshalled code.
void fuzz_lambda(const Bytes& input) {
  const int choices = ByteReader(input).read<uint8_t>();
  const Json::Array function = {encode_base64(input.view().substr(1)),
                                Json::Array(choices & 3, 0.5), Json::Array(choices >> 2 & 3, 2)};
  const Json config = Json::Object{{"function", function}};
  if (keras::lambda::expression_of(config).empty()) return;
  const keras::Document document =
      model_around(config, 1 + (choices >> 4 & 1), (choices & 32) != 0 ? "3.16.0" : "2.19.0");
  using enum keras::Generation;
  for (const keras::Generation target : {kKeras2, kKeras3, kTfjs}) {
    attempt([&] {
      std::vector<Finding> notes;
      converting::translate(document, {target, keras::WeightKeys::kByName, true}, {}, false, notes)
          .lower({});
    });
  }
}

}  // namespace trueshape::fuzz
