// Whole data, a Stepper and the epochs that the packages drive must all train alike.
#include "api/trainer.h"

#include <cmath>
#include <limits>

#include <gmock/gmock.h>

namespace trueshape {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using train::Phase;

constexpr int64_t kSamples = 7;
constexpr int64_t kBatchSize = 3;

class TrainerTest : public testing::Test {
 protected:
  TrainerTest() {
    int count = 0;
    for (float& pixel : pixels_.mutable_values<float>()) pixel = std::sin(count++ * 0.37F);
    for (float& label : labels_.mutable_values<float>()) label = count++ % 5;
  }

  Samples rows(int64_t first, int64_t end) const {
    return {{{"", pixels_.rows(first, end)}}, {{"", labels_.rows(first, end)}}};
  }

  std::vector<Samples> batches() const {
    std::vector<Samples> all;
    for (int64_t first = 0; first < kSamples; first += kBatchSize)
      all.push_back(rows(first, std::min(first + kBatchSize, kSamples)));
    return all;
  }

  // Two models with the same loss, to the last bit, are taken to have the same weights.
  double loss_of(const Model& model) const {
    return evaluate_model(model, rows(0, kSamples), objective_).figures.at(0).value;
  }

  Training train_whole(FitOptions fit) const {
    fit.batch_size = kBatchSize;
    fit.shuffle = false;
    return train_model(model_, rows(0, kSamples), objective_, fit);
  }

  const Model model_ = Model::load("examples/shapes.keras");
  const Objective objective_{
      .loss = "sparse_categorical_crossentropy", .optimizer = "adam", .learning_rate = 0.3};
  Tensor pixels_{DType::kFloat32, {kSamples, 32, 32, 3}};
  Tensor labels_{DType::kFloat32, {kSamples}};
};

std::vector<std::pair<std::string, double>> flattened(const std::vector<Figures>& history) {
  std::vector<std::pair<std::string, double>> all;
  for (const Figures& figures : history) {
    for (const Figure& figure : figures) all.emplace_back(figure.name, figure.value);
  }
  return all;
}

TEST_F(TrainerTest, AStreamFollowsTheRulesThatWholeDataDoes) {
  const Samples validation = rows(0, 2);
  const Training expected = train_whole(
      {.epochs = 40, .validation = validation, .early_stopping = 2, .reduce_on_plateau = 1});
  ASSERT_EQ(expected.end, Training::End::kStoppedEarly);
  ASSERT_LT(expected.history.back().back().value, expected.history.front().back().value);

  Trainer trainer(model_, train::Pass::kTrain, objective_, {}, {});
  trainer.begin_epochs(
      {.epochs = 40, .validates = true, .early_stopping = 2, .reduce_on_plateau = 1});
  std::vector<Figures> history;
  for (auto turn = trainer.advance(false); turn.phase != Phase::kFinished;
       turn = trainer.advance(false)) {
    if (turn.phase == Phase::kTraining) {
      for (const Samples& batch : batches()) trainer.step(batch, {});
    } else if (turn.phase == Phase::kValidating) {
      trainer.step(validation, {});
    } else {
      history.push_back(turn.figures);
    }
  }
  EXPECT_EQ(flattened(history), flattened(expected.history));
  EXPECT_EQ(loss_of(trainer.model()), loss_of(*expected.model));
}

TEST_F(TrainerTest, AnEpochThatIsToldToStopIsStillValidatedAndReported) {
  Trainer trainer(model_, train::Pass::kTrain, objective_, {}, {});
  trainer.begin_epochs({.epochs = 9, .initial_epoch = 4, .validates = true});
  std::vector<Phase> phases = {trainer.advance(false).phase};
  EXPECT_EQ(trainer.driver().position().epoch, 5);
  while (phases.back() != Phase::kFinished) {
    if (phases.back() != Phase::kEpochEnded) trainer.step(rows(0, 2), {});
    phases.push_back(trainer.advance(true).phase);
  }
  EXPECT_THAT(phases, ElementsAre(Phase::kTraining, Phase::kValidating, Phase::kEpochEnded,
                                  Phase::kFinished));
}

TEST_F(TrainerTest, AStepperTrainsAsWholeDataDoes) {
  Stepper stepper(model_, Stepper::Purpose::kTrain, objective_);
  std::vector<Figures> history(2);
  for (Figures& figures : history) {
    stepper.begin_epoch();
    for (const Samples& batch : batches()) figures = stepper.step(batch).figures;
  }
  stepper.finish();
  const Training expected = train_whole({.epochs = 2});
  EXPECT_EQ(flattened(history), flattened(expected.history));
  EXPECT_EQ(loss_of(stepper.model()), loss_of(*expected.model));
}

TEST_F(TrainerTest, AStepperGoesBackFromNanAsWholeDataDoes) {
  pixels_.mutable_values<float>().back() = std::numeric_limits<float>::quiet_NaN();
  const Training expected = train_whole({});
  ASSERT_EQ(expected.end, Training::End::kNotFinite);

  Stepper stepper(model_, Stepper::Purpose::kTrain, objective_);
  stepper.begin_epoch();
  Report report;
  for (const Samples& batch : batches()) report = stepper.step(batch).report;
  const Finding& finding = report.findings.back();
  EXPECT_THAT(finding.message, HasSubstr("step 3 of epoch 1"));
  EXPECT_THAT(expected.report.findings,
              Contains(testing::Field(&Finding::message, finding.message)));
  pixels_.mutable_values<float>().back() = 0;
  EXPECT_EQ(loss_of(stepper.model()), loss_of(*expected.model));
}

}  // namespace
}  // namespace trueshape
