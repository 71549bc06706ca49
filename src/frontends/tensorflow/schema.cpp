#include "frontends/tensorflow/schema.h"

#include "io/containers/protobuf/tensor_proto.h"

namespace trueshape::tensorflow {
namespace {

// Fields that Trueshape never reads are listed too, because the text format cannot skip unknown
// fields.
constexpr std::string_view kSchema =
    // Graphs
    R"(
message GraphDef { node 1 NodeDef*  library 2 FunctionDefLibrary  version 3 int32
  versions 4 VersionDef  debug_info 5 GraphDebugInfo }
message VersionDef { producer 1 int32  min_consumer 2 int32  bad_consumers 3 int32* }
message NodeDef { name 1 string  op 2 string  input 3 string*  device 4 string
  attr 5 string:AttrValue  experimental_debug_info 6 NodeDebugInfo  experimental_type 7 FullTypeDef }
message AttrValue { list 1 AttrList  s 2 bytes  i 3 int64  f 4 float  b 5 bool  type 6 DataType
  shape 7 TensorShapeProto  tensor 8 TensorProto  placeholder 9 string  func 10 NameAttrList }
message AttrList { s 2 bytes*  i 3 int64*  f 4 float*  b 5 bool*  type 6 DataType*
  shape 7 TensorShapeProto*  tensor 8 TensorProto*  func 9 NameAttrList* }
message NameAttrList { name 1 string  attr 2 string:AttrValue }
message FullTypeDef { type_id 1 FullTypeId  args 2 FullTypeDef*  s 3 string  i 4 int64 }
enum FullTypeId { TFT_UNSET TFT_VAR TFT_ANY TFT_PRODUCT TFT_NAMED TFT_FOR_EACH=20 TFT_CALLABLE=100
  TFT_BOOL=200 TFT_UINT8 TFT_UINT16 TFT_UINT32 TFT_UINT64 TFT_INT8 TFT_INT16 TFT_INT32 TFT_INT64
  TFT_HALF TFT_FLOAT TFT_DOUBLE TFT_COMPLEX64 TFT_COMPLEX128 TFT_STRING TFT_BFLOAT16
  TFT_TENSOR=1000 TFT_ARRAY TFT_OPTIONAL TFT_LITERAL TFT_ENCODED TFT_SHAPE_TENSOR
  TFT_DATASET=10102 TFT_RAGGED TFT_ITERATOR TFT_MUTEX_LOCK=10202 TFT_LEGACY_VARIANT }
message NodeDebugInfo { original_node_names 1 string*  original_func_names 2 string* }
message GraphDebugInfo { files 1 string*  traces 2 string:StackTrace
  frames_by_id 4 fixed64:FileLineCol  name_to_trace_id 5 string:fixed64
  traces_by_id 6 fixed64:StackTrace }
message StackTrace { file_line_cols 1 FileLineCol*  frame_id 2 fixed64* }
message FileLineCol { file_index 1 int32  line 2 int32  col 3 int32  func 4 string  code 5 string }
)"
    // Functions and ops
    R"(
message FunctionDefLibrary { function 1 FunctionDef*  gradient 2 GradientDef*
  registered_gradients 3 RegisteredGradient* }
message FunctionDef { signature 1 OpDef  node_def 3 NodeDef*  ret 4 string:string
  attr 5 string:AttrValue  control_ret 6 string:string  arg_attr 7 uint32:ArgAttrs
  resource_arg_unique_id 8 uint32:uint32 }
message ArgAttrs { attr 1 string:AttrValue }
message GradientDef { function_name 1 string  gradient_func 2 string }
message RegisteredGradient { gradient_func 1 string  registered_op_type 2 string }
message OpList { op 1 OpDef* }
message OpDef { name 1 string  input_arg 2 ArgDef*  output_arg 3 ArgDef*  attr 4 AttrDef*
  summary 5 string  description 6 string  deprecation 8 OpDeprecation  is_aggregate 16 bool
  is_stateful 17 bool  is_commutative 18 bool  allows_uninitialized_input 19 bool
  control_output 20 string*  is_distributed_communication 21 bool }
message ArgDef { name 1 string  description 2 string  type 3 DataType  type_attr 4 string
  number_attr 5 string  type_list_attr 6 string  handle_data 7 DtypeAndShape*  is_ref 16 bool
  experimental_full_type 17 FullTypeDef }
message AttrDef { name 1 string  type 2 string  default_value 3 AttrValue  description 4 string
  has_minimum 5 bool  minimum 6 int64  allowed_values 7 AttrValue }
message OpDeprecation { version 1 int32  explanation 2 string }
)"
    // Meta graphs
    R"(
message SavedModel { saved_model_schema_version 1 int64  meta_graphs 2 MetaGraphDef* }
message MetaGraphDef { meta_info_def 1 MetaInfoDef  graph_def 2 GraphDef  saver_def 3 SaverDef
  collection_def 4 string:CollectionDef  signature_def 5 string:SignatureDef
  asset_file_def 6 AssetFileDef*  object_graph_def 7 SavedObjectGraph }
message MetaInfoDef { meta_graph_version 1 string  stripped_op_list 2 OpList  any_info 3 Any
  tags 4 string*  tensorflow_version 5 string  tensorflow_git_version 6 string
  stripped_default_attrs 7 bool  function_aliases 8 string:string }
message Any { type_url 1 string  value 2 bytes }
message SaverDef { filename_tensor_name 1 string  save_tensor_name 2 string
  restore_op_name 3 string  max_to_keep 4 int32  sharded 5 bool
  keep_checkpoint_every_n_hours 6 float  version 7 CheckpointFormatVersion }
enum CheckpointFormatVersion { LEGACY V1 V2 }
message CollectionDef { node_list 1 NodeList  bytes_list 2 BytesList  int64_list 3 Int64List
  float_list 4 FloatList  any_list 5 AnyList }
message NodeList { value 1 string* }
message BytesList { value 1 bytes* }
message Int64List { value 1 int64* }
message FloatList { value 1 float* }
message AnyList { value 1 Any* }
message VariableDef { variable_name 1 string  initializer_name 2 string  snapshot_name 3 string
  is_resource 5 bool  initial_value_name 6 string  trainable 7 bool }
message SignatureDef { inputs 1 string:TensorInfo  outputs 2 string:TensorInfo
  method_name 3 string  defaults 4 string:TensorProto }
message TensorInfo { name 1 string  dtype 2 DataType  tensor_shape 3 TensorShapeProto
  coo_sparse 4 CooSparse  composite_tensor 5 CompositeTensor }
message CooSparse { values_tensor_name 1 string  indices_tensor_name 2 string
  dense_shape_tensor_name 3 string }
message CompositeTensor { type_spec 1 TypeSpecProto  components 2 TensorInfo* }
message AssetFileDef { tensor_info 1 TensorInfo  filename 2 string }
)"
    // The object graphs of TensorFlow 2, in the model and in its checkpoint
    R"(
message SavedObjectGraph { nodes 1 SavedObject*  concrete_functions 2 string:SavedConcreteFunction }
message SavedObject { children 1 ObjectReference*  slot_variables 3 SlotVariableReference*
  user_object 4 SavedUserObject  asset 5 SavedAsset  function 6 SavedFunction
  variable 7 SavedVariable  bare_concrete_function 8 SavedBareConcreteFunction
  constant 9 SavedConstant  resource 10 SavedResource  saveable_objects 11 string:SaveableObject
  captured_tensor 12 CapturedTensor  registered_name 13 string  serialized_user_proto 14 Any
  dependencies 15 ObjectReference*  registered_saver 16 string }
message ObjectReference { node_id 1 int32  local_name 2 string }
message SlotVariableReference { original_variable_node_id 1 int32  slot_name 2 string
  slot_variable_node_id 3 int32 }
message SavedUserObject { identifier 1 string  version 2 VersionDef  metadata 3 string }
message SavedAsset { asset_file_def_index 1 int32 }
message SavedFunction { concrete_functions 1 string*  function_spec 2 FunctionSpec }
message SavedVariable { dtype 1 DataType  shape 2 TensorShapeProto  trainable 3 bool
  synchronization 4 Synchronization  aggregation 5 Aggregation  name 6 string  device 7 string
  experimental_distributed_variable_components 8 SavedVariable* }
enum Synchronization { VARIABLE_SYNCHRONIZATION_AUTO VARIABLE_SYNCHRONIZATION_NONE
  VARIABLE_SYNCHRONIZATION_ON_WRITE VARIABLE_SYNCHRONIZATION_ON_READ }
enum Aggregation { VARIABLE_AGGREGATION_NONE VARIABLE_AGGREGATION_SUM VARIABLE_AGGREGATION_MEAN
  VARIABLE_AGGREGATION_ONLY_FIRST_REPLICA }
message SavedBareConcreteFunction { concrete_function_name 1 string  argument_keywords 2 string*
  allowed_positional_arguments 3 int64  function_spec 4 FunctionSpec }
message SavedConstant { operation 1 string }
message SavedResource { device 1 string }
message SaveableObject { save_function 2 int32  restore_function 3 int32 }
message CapturedTensor { name 1 string  concrete_function 2 string }
message SavedConcreteFunction { bound_inputs 2 int32*
  canonicalized_input_signature 3 StructuredValue  output_signature 4 StructuredValue }
message FunctionSpec { fullargspec 1 StructuredValue  is_method 2 bool
  input_signature 5 StructuredValue  jit_compile 6 JitCompile }
enum JitCompile { DEFAULT ON OFF }
message TrackableObjectGraph { nodes 1 TrackableObject* }
message TrackableObject { children 1 ObjectReference*  attributes 2 SerializedTensor* }
message SerializedTensor { name 1 string  full_name 2 string  checkpoint_key 3 string }
)"
    // Python values in the signatures of functions
    R"(
message StructuredValue { none_value 1 NoneValue  float64_value 11 double  int64_value 12 sint64
  string_value 13 string  bool_value 14 bool  tensor_shape_value 31 TensorShapeProto
  tensor_dtype_value 32 DataType  tensor_spec_value 33 TensorSpecProto
  type_spec_value 34 TypeSpecProto  bounded_tensor_spec_value 35 TensorSpecProto
  list_value 51 ListValue  tuple_value 52 ListValue  dict_value 53 DictValue
  named_tuple_value 54 NamedTupleValue  tensor_value 55 TensorProto  numpy_value 56 TensorProto }
message NoneValue { }
message ListValue { values 1 StructuredValue* }
message DictValue { fields 1 string:StructuredValue }
message PairValue { key 1 string  value 2 StructuredValue }
message NamedTupleValue { name 1 string  values 2 PairValue* }
message TensorSpecProto { name 1 string  shape 2 TensorShapeProto  dtype 3 DataType
  minimum 4 TensorProto  maximum 5 TensorProto }
message TypeSpecProto { type_spec_class 1 TypeSpecClass  type_state 2 StructuredValue
  type_spec_class_name 3 string  num_flat_components 4 int32 }
enum TypeSpecClass { UNKNOWN SPARSE_TENSOR_SPEC INDEXED_SLICES_SPEC RAGGED_TENSOR_SPEC
  TENSOR_ARRAY_SPEC DATA_DATASET_SPEC DATA_ITERATOR_SPEC OPTIONAL_SPEC PER_REPLICA_SPEC
  VARIABLE_SPEC ROW_PARTITION_SPEC REGISTERED_TYPE_SPEC=12 EXTENSION_TYPE_SPEC }
)";

}  // namespace

const protobuf::Schema& schema() {
  static const protobuf::Schema schema(kSchema, &protobuf::tensor_schema());
  return schema;
}

}  // namespace trueshape::tensorflow
