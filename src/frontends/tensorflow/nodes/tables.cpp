// Reading hash tables. SavedState fills them.
#include "core/ops/core.h"
#include "frontends/tensorflow/node_call.h"
#include "frontends/tensorflow/saved_state.h"

namespace trueshape::tensorflow {
namespace {

std::shared_ptr<const ops::LookupTable> table_of(const NodeCall& call) {
  return call.lowering.state().table(*call.handle(0).maker);
}

// The table is filled here, so that a fault in its contents is reported at the table's own node.
Operands make_table(const NodeCall& call) {
  call.lowering.state().table(call.node);
  return {Handle{&call.node}};
}

Operands export_table(const NodeCall& call) {
  const auto table = table_of(call);
  return {ops::constant(call.graph(), table->keys()), ops::constant(call.graph(), table->values())};
}

}  // namespace

void add_table_nodes(NodeTable& table) {
  table.add("HashTable HashTableV2 MutableHashTable MutableHashTableV2", make_table);
  table.add("LookupTableFind LookupTableFindV2", [](const NodeCall& call) {
    return Operands{ops::lookup(table_of(call), call.tensor(1), call.tensor(2))};
  });
  table.add("LookupTableSize LookupTableSizeV2", [](const NodeCall& call) {
    return Operands{ops::size_scalar(call.graph(), table_of(call)->size(), DType::kInt64)};
  });
  table.add("LookupTableExport LookupTableExportV2", export_table);
}

}  // namespace trueshape::tensorflow
