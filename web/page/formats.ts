export interface Format {
  name: string;
  title: string;
  /** A graph has no layers, so it cannot become one of these. */
  holdsLayers?: true;
}

export const FORMATS: Format[] = [
  { name: "tfjs_graph_model", title: "TensorFlow.js graph" },
  { name: "tfjs_layers_model", title: "TensorFlow.js layers", holdsLayers: true },
  { name: "keras_v3", title: "Keras archive", holdsLayers: true },
  { name: "keras_h5", title: "Keras HDF5", holdsLayers: true },
  { name: "saved_model", title: "SavedModel" },
  { name: "frozen_graph", title: "Frozen graph" },
  { name: "meta_graph", title: "Checkpoint" },
];

export function formatNamed(name: string | null): Format | undefined {
  return FORMATS.find((format) => format.name === name);
}
