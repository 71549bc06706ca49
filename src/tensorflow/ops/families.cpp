#include "tensorflow/ops/families.h"

namespace trueshape::tensorflow {

const OpTable& op_table() {
  static const OpTable all = [] {
    OpTable table;
    add_identity_ops(table);
    return table;
  }();
  return all;
}

}  // namespace trueshape::tensorflow
