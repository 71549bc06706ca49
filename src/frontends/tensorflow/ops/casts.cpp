// Ops that change the type of the elements.
#include "core/ops/array/bitcast.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

Value cast(const OpCall& call) {
  const DType to = call.dtype("DstT");
  if (call[0].is_opaque()) return call.graph().opaque(to);
  const DType from = call[0].dtype();
  if (call.flag("Truncate") && is_float(from) && is_float(to) && size_of(to) < size_of(from)) {
    fail(Code::kUnsupportedOp, "a cast from {} to {} that truncates is not supported", from, to);
  }
  return ops::cast(call[0], to);
}

Value complex(const OpCall& call) {
  // Reading "Tout" also reports complex128 as unsupported.
  return ops::cast(ops::make_complex(call[0], call[1]), call.dtype("Tout", DType::kComplex64));
}

Value angle(const OpCall& call) {
  const Value imaginary = ops::imaginary_part(call[0]);
  return ops::binary(ops::Binary::Function::kAtan2, imaginary, ops::real_part(call[0]));
}

}  // namespace

void add_cast_ops(OpTable& table) {
  table.add("Cast", cast);
  table.add("Bitcast",
            [](const OpCall& call) { return ops::bitcast(call[0], call.dtype("type")); });
  table.add("Complex", complex);
  table.add("Real", [](const OpCall& call) { return ops::real_part(call[0]); });
  table.add("Imag", [](const OpCall& call) { return ops::imaginary_part(call[0]); });
  table.add("ComplexAbs", [](const OpCall& call) { return ops::magnitude(call[0]); });
  table.add("Angle", angle);
}

}  // namespace trueshape::tensorflow
