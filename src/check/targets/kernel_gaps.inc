// Made by tests/conformance/tfjs_tables.cjs from TensorFlow.js 4.22.0.
{"tfjs-cpu",
    "FromPixels LogicalXor "},
{"tfjs-wasm",
    "Complex ComplexAbs Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter "
    "DepthwiseConv2dNativeBackpropInput Draw Einsum FFT FromPixels IFFT Imag RaggedGather "
    "RaggedRange RaggedTensorToTensor Real StaticRegexReplace UnsortedSegmentSum "},
{"tfjs-webgl",
    "Dilation2DBackpropFilter Dilation2DBackpropInput Draw LogicalXor "},
{"tfjs-webgpu",
    "BitwiseAnd LogicalXor NonMaxSuppressionV4 RaggedGather RaggedRange RaggedTensorToTensor "
    "SparseFillEmptyRows SparseReshape StaticRegexReplace StringSplit StringToHashBucketFast "
    "Unique "},
