// The table of differences between Keras versions. Each trait is a behaviour that some versions
// have. TensorFlow.js is marked where it shares a trait, and its own quirks are in the layers'
// definitions.

#pragma once

#include <compare>
#include <limits>
#include <optional>
#include <string_view>

namespace trueshape::keras {

struct Version {
  int major_number = 0;
  int minor_number = 0;

  // Parses text such as "2.2.4-tf".
  static std::optional<Version> parse(std::string_view text);

  auto operator<=>(const Version&) const = default;
};

// The newest releases that this table has been checked against. Later ones are assumed to behave
// the same.
constexpr Version kNewestKeras2 = {2, 22};
constexpr Version kNewestKeras3 = {3, 16};

struct Trait {
  Version since;
  Version until = {std::numeric_limits<int>::max(), 0};  // the first release without it
  bool is_in_tfjs = false;
};

namespace trait {

constexpr Trait since(Version first) { return {.since = first}; }
constexpr Trait before(Version end) { return {.until = end}; }
constexpr Trait between(Version first, Version end) { return {first, end}; }
constexpr Trait and_tfjs(Trait trait) { return {trait.since, trait.until, true}; }

constexpr Trait kOfKeras2 = before({3, 0});
constexpr Trait kOfKeras3 = since({3, 0});

// --- Files. ---

constexpr Trait kHasKeras1Configuration = before({2, 0});
// `huber_loss` in a file means the Huber loss. In later releases it names a user's function.
constexpr Trait kCallsHuberHuberLoss = before({2, 4});
// Old loss names, such as `logcosh` and `cosine_proximity`, are accepted.
constexpr Trait kKnowsFormerLossNames = kOfKeras2;
// "f1_score" stands for F1Score.
constexpr Trait kFindsMetricClassesInSnakeCase = kOfKeras3;

// --- Training mode and freezing. ---

// In `layer(x, training=False)`, the mode of the whole model wins.
constexpr Trait kOverridesCallsTraining = between({3, 0}, {3, 16});
// A call's own mode holds for all the layers that run after it, too.
constexpr Trait kLeaksCallsTraining = since({3, 16});
// A layer inside a frozen one is frozen, whatever its own flag says.
constexpr Trait kFreezesByOuterLayer = and_tfjs(kOfKeras2);

// --- Masks. ---

// Recurrent layers, Bidirectional and TimeDistributed use a mask, but do not pass it on.
constexpr Trait kSequenceLayersDropMasks = since({3, 16});
// MultiHeadAttention deletes its inputs' masks, so later layers that read those tensors get none.
constexpr Trait kAttentionErasesInputMasks = since({3, 8});
// The file records the mask that each call was given, so the mask cannot be lost.
constexpr Trait kRecordsMasksOfCalls = between({3, 0}, {3, 16});
// The merging layers and Attention do not pass a mask on.
constexpr Trait kDropsMasksOfListedInputs = between({3, 0}, {3, 4});
// A layer gets its input's mask only if it is called with no other tensor.
constexpr Trait kWithholdsMaskBesideStates = kOfKeras3;
constexpr Trait kScalingKeepsMasks = kOfKeras3;
// TimeDistributed passes on the mask of the layer inside it.
constexpr Trait kTimeDistributedKeepsInnerMask = kOfKeras2;
// A merged step is unmasked if it is unmasked in any input, and not only if it is in all. Multiply,
// Minimum and Maximum skip masked steps.
constexpr Trait kMergesMasksByAny = since({3, 4});
// Softmax replaces a masked score. Otherwise it lowers the score by a large number.
constexpr Trait kSoftmaxReplacesMasked = since({3, 13});
// Softmax gives zero at masked positions, even if a whole row is masked.
constexpr Trait kSoftmaxZeroesMasked = since({3, 10});
// Attention and AdditiveAttention likewise give masked positions a weight of zero.
constexpr Trait kAttentionZeroesMasked = since({3, 16});
// Where it can, MultiHeadAttention uses dot_product_attention, which replaces masked scores but
// does not zero their weights.
constexpr Trait kAttentionHasShortcut = since({3, 7});
constexpr Trait kAttentionTakesMaskOfEachInput = kOfKeras3;
constexpr Trait kGroupNormIgnoresMasks = kOfKeras3;

// --- Layers and activations. ---

// `hard_sigmoid` has slope 1/6, not 0.2, and `celu`, `glu` and others are Keras's own.
constexpr Trait kHasKeras3Activations = kOfKeras3;
// `sparsemax` takes its threshold from the wrong sum, so that its rows do not add up to 1.
constexpr Trait kSparsemaxMisplacesThreshold = between({3, 0}, {3, 16});
// Batch norm on images ignores masks, and keeps the unbiased variance.
constexpr Trait kFusesBatchNorm = kOfKeras2;
// A batch norm inside TimeDistributed takes its statistics over all steps at once.
constexpr Trait kTimeDistributedPoolsSteps = kOfKeras2;
// A stateful layer's saved states override the initial state that it is called with.
constexpr Trait kPrefersRememberedStates = kOfKeras2;
constexpr Trait kUnitNormClampsLength = kOfKeras3;  // not its square
constexpr Trait kEmbeddingWrapsNegativeIds = kOfKeras3;
constexpr Trait kFlipsBothWaysTogether = kOfKeras3;
// Outside training, RandomCrop crops and resizes an image before 3.6, cuts it off centre in 3.6 and
// 3.7, and leaves it unchanged from 3.8 on.
constexpr Trait kRandomCropCutsInInference = between({3, 6}, {3, 8});
constexpr Trait kRandomCropIdlesInInference = since({3, 8});
// 1 // 0.1 is 9, as in NumPy, and not the floor of the rounded quotient.
constexpr Trait kFloorDividesByRemainder = since({3, 16});

// --- Losses, metrics and optimizers. ---

// `alpha` weighs the false negatives, and `beta` the false positives.
constexpr Trait kTverskySwapsWeights = before({3, 16});
// Label smoothing counts the classes along the last axis, whatever `axis` says.
constexpr Trait kSmoothsAlongLastAxis = and_tfjs(before({3, 16}));
constexpr Trait kHasSparseFocalLoss = since({3, 16});
// Labels are reshaped to fit predictions of another rank.
constexpr Trait kReshapesLabels = and_tfjs(kOfKeras2);
// Binary cross-entropy adds epsilon to probabilities, and broadcasts labels against them.
constexpr Trait kPadsProbabilities = kOfKeras2;
constexpr Trait kFocalLossFindsLogits = kOfKeras2;
// The penalty on a layer's activity is not divided by the size of the batch.
constexpr Trait kSumsActivityOverBatch = between({3, 0}, {3, 14});
constexpr Trait kSparesFrozenWeightsPenalties = kOfKeras3;
// The loss of each output is a mean over batches, in which a short batch counts as much as a full
// one.
constexpr Trait kAveragesOutputLossesByBatch = between({3, 0}, {3, 16});
// In the loss of each output, a batch whose size differs from the first batch's counts as one
// sample.
constexpr Trait kCountsOddBatchAsOneSample = since({3, 16});
constexpr Trait kMasksConfusionMetrics = kOfKeras2;
// A flat list of metrics has one metric for each output. Without this trait, every output gets all
// the metrics.
constexpr Trait kSharesMetricsOut = kOfKeras3;
// `compile` in a .keras file can name the optimizer that scales the loss.
constexpr Trait kLoadsLossScaleOptimizer = kOfKeras3;
constexpr Trait kDefaultsToLegacyOptimizers = before({2, 11});

}  // namespace trait
}  // namespace trueshape::keras
