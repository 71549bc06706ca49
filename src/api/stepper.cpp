#include "api/for_cpp.h"
#include "api/trainer.h"
#include "trueshape/training.h"

namespace trueshape {

class Stepper::Engine : public Trainer {
 public:
  using Trainer::Trainer;
};

Stepper::Stepper(const Model& model, Purpose purpose, const Objective& objective,
                 const FitOptions& fit, Options options)
    : engine_(run_for_cpp([&] {
        return std::make_unique<Engine>(
            model, purpose == Purpose::kTrain ? train::Pass::kTrain : train::Pass::kEvaluate,
            objective, fit, std::move(options));
      })) {}

Stepper::~Stepper() = default;

Report Stepper::check(const Samples& samples, std::optional<int64_t> batch_size) const {
  return for_cpp(engine_->check(samples, engine_->driver().pass(), batch_size));
}

Assessment Stepper::step(const Samples& batch, const std::map<int64_t, double>& class_weights) {
  return for_cpp(engine_->step(batch, class_weights));
}

void Stepper::begin_epoch() { engine_->driver().begin_epoch(); }

void Stepper::reset_states() { engine_->driver().reset_states(); }

void Stepper::finish() { engine_->driver().finish_training(); }

std::optional<double> Stepper::learning_rate() const { return engine_->driver().learning_rate(); }

void Stepper::set_learning_rate(double rate) { engine_->driver().set_learning_rate(rate); }

Model Stepper::model() const { return engine_->model(); }

}  // namespace trueshape
