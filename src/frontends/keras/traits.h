// The table of what differs between versions of Keras: each row is something that some of them do.
// TensorFlow.js is listed where it takes the side of one. Its own quirks are with the layers.

#pragma once

#include <compare>
#include <limits>
#include <optional>
#include <string_view>

namespace trueshape::keras {

struct Version {
  int major_number = 0;
  int minor_number = 0;

  // From such as "2.2.4-tf".
  static std::optional<Version> parse(std::string_view text);

  auto operator<=>(const Version&) const = default;
};

// The newest releases that have been compared with this table. Later ones are taken to be alike.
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
// Later, `huber_loss` in a file is the name of a user's function.
constexpr Trait kCallsHuberHuberLoss = before({2, 4});
// Such as `logcosh` and `cosine_proximity`.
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

// Recurrent layers, Bidirectional and TimeDistributed use a mask, but hand none on.
constexpr Trait kSequenceLayersDropMasks = since({3, 16});
// MultiHeadAttention deletes the masks from its inputs, for all layers that read those after it.
constexpr Trait kAttentionErasesInputMasks = since({3, 8});
// A call in a file names the mask that it was given, which then cannot be lost on the way.
constexpr Trait kRecordsMasksOfCalls = between({3, 0}, {3, 16});
// The merging layers and Attention hand no mask on.
constexpr Trait kDropsMasksOfListedInputs = between({3, 0}, {3, 4});
// A layer gets its input's mask only if it is called with no other tensor.
constexpr Trait kWithholdsMaskBesideStates = kOfKeras3;
constexpr Trait kScalingKeepsMasks = kOfKeras3;
// TimeDistributed hands on the mask of the layer inside it.
constexpr Trait kTimeDistributedKeepsInnerMask = kOfKeras2;
// A merged step counts if it does in any input, not only if it does in all. Products, minima and
// maxima leave masked steps out.
constexpr Trait kMergesMasksByAny = since({3, 4});
// Softmax replaces a masked score. Otherwise it lowers the score by a large number.
constexpr Trait kSoftmaxReplacesMasked = since({3, 13});
// Its result is zero there, even where all of a row is masked.
constexpr Trait kSoftmaxZeroesMasked = since({3, 10});
// The same in Attention and AdditiveAttention.
constexpr Trait kAttentionZeroesMasked = since({3, 16});
// Where it can, MultiHeadAttention uses dot_product_attention, which replaces and never zeroes.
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
// A stateful layer's memory wins over the initial state that it is called with.
constexpr Trait kPrefersRememberedStates = kOfKeras2;
constexpr Trait kUnitNormClampsLength = kOfKeras3;  // not its square
constexpr Trait kEmbeddingWrapsNegativeIds = kOfKeras3;
constexpr Trait kFlipsBothWaysTogether = kOfKeras3;
// Outside training, RandomCrop first scaled an image down, then cut it off centre, and now keeps
// it.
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
// The loss of each output is a mean over batches, in which a short one counts as much as the rest.
constexpr Trait kAveragesOutputLossesByBatch = between({3, 0}, {3, 16});
// There, a batch of another size than the first counts as one sample.
constexpr Trait kCountsOddBatchAsOneSample = since({3, 16});
constexpr Trait kMasksConfusionMetrics = kOfKeras2;
// A plain list of metrics has one for each output. Otherwise every output gets all.
constexpr Trait kSharesMetricsOut = kOfKeras3;
// `compile` in a .keras file can name the optimizer that scales the loss.
constexpr Trait kLoadsLossScaleOptimizer = kOfKeras3;
constexpr Trait kDefaultsToLegacyOptimizers = before({2, 11});

}  // namespace trait
}  // namespace trueshape::keras
