// The core ops that nearly every expansion uses. Rarer families have to be included by name.
#pragma once

#include "core/ir/demands.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/movement.h"
#include "core/ops/array/sizes.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/source.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/logic.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"
#include "core/ops/nn/normalize.h"
