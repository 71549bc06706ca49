// The core ops that nearly every expansion uses. Rarer families have to be included by name.
#pragma once

#include "ir/demands.h"
#include "ops/binary.h"
#include "ops/gather.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/reduce.h"
#include "ops/sizes.h"
#include "ops/slice.h"
#include "ops/source.h"
#include "ops/unary.h"
