// Prints the class that a model gives an image: classify ../shapes.keras ../triangle.png
#include <algorithm>
#include <iostream>

#include <trueshape/predictor.h>

int main(int count, char** words) try {
  if (count != 3) {
    std::cerr << "usage: classify MODEL IMAGE\n";
    return 2;
  }
  trueshape::Predictor predictor(trueshape::Model::load(words[1]));
  const trueshape::Data image{.source = words[2]};
  const trueshape::Prediction prediction = predictor.predict({&image, 1});
  for (const trueshape::Finding& finding : prediction.report.findings)
    std::cerr << finding.message << '\n';
  if (prediction.outputs.empty()) return 1;

  const trueshape::Tensor output = prediction.outputs[0].tensor.cast(trueshape::DType::kFloat32);
  const std::span scores = output.values<float>();
  std::cout << "class " << std::ranges::max_element(scores) - scores.begin() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
