#include "frontends/keras/lower.h"

#include <gtest/gtest.h>

#include "support/findings.h"

namespace trueshape::keras {
namespace {

using Names = std::vector<std::string>;

StoredWeight stored(std::string name, Extents extents, std::string group = "") {
  return {std::move(group), std::move(name),
          StoredTensor(Tensor(DType::kFloat32, std::move(extents)))};
}

Document document_of(std::string model, std::vector<StoredWeight> weights = {},
                     WeightKeys keys = WeightKeys::kByName) {
  Document document;
  document.file_name = "model";
  document.keys = keys;
  document.weights = std::move(weights);
  document.model = Json::parse(Bytes("model", std::move(model)));
  return document;
}

std::string layer(std::string_view class_name, std::string_view name,
                  std::string_view settings = "", std::string_view nodes = "[]") {
  return fmt::format(
      R"({{"class_name": "{}", "config": {{"name": "{}"{}{}}}, "inbound_nodes": {}}})", class_name,
      name, settings.empty() ? "" : ", ", settings, nodes);
}

std::string input(std::string_view shape) {
  return layer("InputLayer", "x", fmt::format(R"("batch_input_shape": {})", shape));
}

std::string sequential(const Names& layers, std::string_view name = "model") {
  return layer("Sequential", name, fmt::format(R"("layers": [{}])", fmt::join(layers, ",")));
}

std::string functional(const Names& layers, std::string_view outputs) {
  return layer("Functional", "model",
               fmt::format(R"("layers": [{}], "input_layers": [["x", 0, 0]], "output_layers": {})",
                           fmt::join(layers, ","), outputs));
}

// The key that each weight was found under, in Keras's order.
Names bound_keys(const Document& document) {
  const Architecture architecture(document);
  Names keys;
  for (const OwnedWeight& owned : weights_within(architecture.model())) {
    const std::vector<size_t>& places = owned.weight->stored;
    keys.push_back(places.empty() ? "missing" : document.weights[places.front()].name);
  }
  return keys;
}

// "name [shape]" for each output, then "code at cause" for each fault.
Names outcome(const Document& document, LowerOptions options = {}) {
  const Lowered lowered = lower(document, std::move(options));
  Names lines;
  for (const Port& output : lowered.program.outputs()) {
    lines.push_back(output.name + ' ' + to_string(reported(output.value.type().shape)));
  }
  for (const Fault& fault : lowered.program.graph().faults()) {
    lines.push_back(fmt::format("{} at {}", name_of(fault.finding.code), fault.finding.cause));
  }
  return lines;
}

const std::string kDense = layer("Dense", "head", R"("units": 3, "use_bias": false)");

TEST(KerasWeights, PathsCountLayersByClass) {
  EXPECT_EQ(to_snake_case("PReLU"), "p_re_lu");
  EXPECT_EQ(to_snake_case("Conv2DTranspose"), "conv2d_transpose");
  const Names keys = {"_layer_checkpoint_dependencies\\dense/vars/0", "layers/lstm/cell/vars/0",
                      "layers/lstm/cell/vars/1", "layers/dense_1/vars/0"};
  const std::string model = sequential({kDense, layer("LSTM", "memory", R"("use_bias": false)"),
                                        layer("Dense", "last", R"("use_bias": false)")});
  EXPECT_EQ(bound_keys(document_of(model,
                                   {stored(keys[3], {}), stored(keys[2], {}), stored(keys[1], {}),
                                    stored(keys[0], {})},
                                   WeightKeys::kByPath)),
            keys);
}

TEST(KerasWeights, AnH5GroupGoesByPositionWithFrozenWeightsLast) {
  const std::string frozen = layer("Dense", "a", R"("use_bias": false, "trainable": false)");
  const std::string model = sequential({sequential({frozen, kDense}, "base")});
  // The names are stale, as after a layer was renamed.
  const Document document =
      document_of(model, {stored("a/kernel:0", {}, "base"), stored("a_1/kernel:0", {}, "base")},
                  WeightKeys::kByLayer);
  const Architecture architecture(document);
  const Layer& base = *architecture.model().sublayers[0].layer;
  EXPECT_EQ(base.sublayers[0].layer->weights[0].stored, std::vector<size_t>{1});
  EXPECT_EQ(base.sublayers[1].layer->weights[0].stored, std::vector<size_t>{0});
}

TEST(KerasWeights, NamesFindTheirLayersInAnyOrder) {
  const std::string both = layer(
      "Bidirectional", "both", R"("layer": )" + layer("SimpleRNN", "rnn", R"("use_bias": false)"));
  const Names keys = {"both/forward_rnn/simple_rnn_cell_1/kernel",
                      "both/forward_rnn/recurrent_kernel",
                      "both/backward_rnn/simple_rnn_cell/kernel",
                      "both/backward_rnn/recurrent_kernel", "model/stem/conv/kernel"};
  std::vector<StoredWeight> weights;
  for (const std::string& key : keys) weights.insert(weights.begin(), stored(key, {}));
  const std::string conv = layer("Conv1D", "stem/conv", R"("use_bias": false)");
  EXPECT_EQ(bound_keys(document_of(sequential({both, conv}), weights)), keys);
}

TEST(KerasWiring, FollowsSharedLayersWhateverTheirOrder) {
  const std::string twice =
      layer("UpSampling1D", "twice", "", R"([[["x", 0, 0, {}]], [["cut", 0, 0, {}]]])");
  const std::string cut =
      layer("Cropping1D", "cut", R"("cropping": [1, 0])", R"([[["twice", 0, 0]]])");
  const Document document = document_of(functional(
      {input("[null, 4, 2]"), twice, cut}, R"({"b": ["twice", 0, 0], "a": ["twice", 1, 0]})"));
  EXPECT_EQ(outcome(document), (Names{"a [batch, 14, 2]", "b [batch, 8, 2]"}));
  EXPECT_EQ(outcome(document, {.outputs = {"cut"}}), Names{"cut [batch, 7, 2]"});
  EXPECT_EQ(outcome(document, {.feeds = {{"cut", {{1, 3, 2}}}}, .outputs = {"a"}}),
            Names{"a [1, 6, 2]"});
}

TEST(KerasWiring, RefusesCyclesAndDanglingReferences) {
  for (const char* source : {R"([[["loop", 0, 0]]])", R"([[["nobody", 0, 0]]])",
                             R"([[["x", 1, 0]]])", R"([[["x", 0, 7]]])"}) {
    const Document document = document_of(
        functional({input("[1]"), layer("ReLU", "loop", "", source)}, R"([["loop", 0, 0]])"));
    EXPECT_THAT([&] { lower(document, {}); }, fails_with(Code::kBadFile, "model: ")) << source;
  }
}

TEST(KerasLowering, TellsAWrongWeightFromAWrongInput) {
  const std::string model = sequential({input("[null, 4, 2]"), layer("Flatten", "flat"), kDense});
  const auto with_kernel = [&](Extents extents) {
    return document_of(model, {stored("head/kernel", std::move(extents))});
  };
  EXPECT_EQ(outcome(with_kernel({8, 3})), Names{"head [batch, 3]"});
  EXPECT_EQ(outcome(with_kernel({8, 5})).back(), "weight-shape at head");
  EXPECT_EQ(outcome(with_kernel({8, 3}), {.feeds = {{"x", {{1, 5, 2}}}}}).back(),
            "shape-mismatch at head");
  EXPECT_EQ(outcome(document_of(model)).back(), "weight-missing at head");
  EXPECT_EQ(
      outcome(document_of(model, {stored("head/kernel", {8, 3}), stored("head/bias", {3})})).back(),
      "weight-shape at head");
}

TEST(KerasLowering, ChecksOnAfterAnUnknownLayer) {
  const std::string model =
      sequential({input("[null, 4]"), layer("Lambda", "code"), layer("Flatten", "flat"), kDense});
  EXPECT_EQ(outcome(document_of(model, {stored("head/kernel", {4, 3})})).back(),
            "unsupported-op at code");
  EXPECT_EQ(outcome(document_of(model, {stored("head/kernel", {4, 9})})),
            (Names{"head [...]", "unsupported-op at code", "weight-shape at head"}));
}

TEST(KerasLowering, NeverIgnoresASetting) {
  const auto with = [](std::string_view setting) {
    return outcome(document_of(sequential({input("[2]"), layer("ReLU", "relu", setting)}))).back();
  };
  EXPECT_EQ(with(R"("novelty": null)"), "relu [2]");
  EXPECT_EQ(with(R"("novelty": 2)"), "unsupported-op at relu");
  EXPECT_EQ(with(R"("dtype": "int8_from_float32")"), "unsupported-op at relu");
  EXPECT_EQ(with(R"("threshold": "high")"), "bad-file at relu");
}

TEST(KerasFunctions, NeverIgnoreAnArgument) {
  const auto calling = [](std::string_view function, std::string_view keywords) {
    const std::string node = layer("TFOpLambda", "f", fmt::format(R"("function": "{}")", function),
                                   fmt::format(R"([["x", 0, 0, {{{}}}]])", keywords));
    return outcome(document_of(functional({input("[null, 4, 6]"), node}, R"([["f", 0, 0]])")))
        .back();
  };
  EXPECT_EQ(calling("compat.v1.reduce_sum", R"("reduction_indices": 1, "keep_dims": true)"),
            "f [batch, 1, 6]");
  EXPECT_EQ(calling("math.reduce_sum", R"("axis": 1, "novelty": 2)"), "unsupported-op at f");
  EXPECT_EQ(calling("math.reduce_sum", R"("axis": ["x", 0, 0])"), "unsupported-op at f");
  EXPECT_EQ(calling("strings.split", ""), "unsupported-op at f");
  EXPECT_EQ(calling("math.add", R"("y": [1, 2, 3])"), "shape-mismatch at f");
}

TEST(KerasLookups, FindAnAdaptedVocabularyOnlyAmongTheAssets) {
  const std::string lookup =
      layer("IntegerLookup", "ids", R"("output_mode": "count", "oov_token": -1,
                                                              "vocabulary": "vocabulary.txt")");
  Document document =
      document_of(sequential({input("[null, 4]"), lookup}), {}, WeightKeys::kByPath);
  EXPECT_EQ(outcome(document).back(), "weight-missing at ids");
  document.attachments = {
      {"assets/layers/integer_lookup/vocabulary.txt", Bytes("", "-1\r\n7\r\n8")}};
  EXPECT_EQ(outcome(document).back(), "ids [batch, 3]");
  document.attachments.front().contents = Bytes("", "-1\nseven");
  EXPECT_EQ(outcome(document).back(), "bad-file at ids");
}

TEST(KerasLowering, RecordsWhatTrainingNeeds) {
  const std::string norm = layer("BatchNormalization", "norm", R"("center": false,
      "gamma_regularizer": "l2", "activity_regularizer": "l1")");
  const Document document =
      document_of(sequential({input("[null, 5, 3]"), layer("Masking", "mask"), norm}),
                  {stored("norm/gamma", {3}), stored("norm/moving_mean", {3}),
                   stored("norm/moving_variance", {3})});
  const Lowered lowered = lower(document, {.training = true});
  ASSERT_EQ(lowered.weights.size(), 3);
  EXPECT_EQ(lowered.weights[0].owner.weight->regularizer, Json("l2"));
  const auto& variables = lowered.program.graph().variables();
  const Variable& mean = variables[lowered.weights[1].variable];
  EXPECT_EQ(mean.key, "norm/moving_mean");
  EXPECT_TRUE(mean.changes && !mean.trainable);
  EXPECT_TRUE(variables[lowered.weights[0].variable].trainable);
  ASSERT_EQ(lowered.activities.size(), 1);
  EXPECT_EQ(to_string(reported(lowered.output_masks.at(0).shape())), "[batch, 5]");
}

}  // namespace
}  // namespace trueshape::keras
