#pragma once

#include "check/question.h"
#include "trueshape/report.h"

namespace trueshape::diagnose {

// The layers or nodes and the weights of the model at its declared shapes.
Summary summarize(const Question& question);

}  // namespace trueshape::diagnose
