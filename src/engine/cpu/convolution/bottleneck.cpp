#include "engine/cpu/convolution/bottleneck.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/base/integers.h"
#include "engine/cpu/convolution/patches.h"

namespace trueshape::cpu {
namespace {

// The expanding and depthwise stages, for any band of lines and any range of panels. Each panel has
// its own ring buffer of expanded lines, which are convolved while they are in the nearest cache.
class ExpandDepthwiseStages {
 public:
  // No call will ask for more than `band_lines` lines or `rings` panels.
  ExpandDepthwiseStages(const Bottleneck& stages, const Image& input, int64_t band_lines,
                        int64_t rings)
      : expand_(stages.expand),
        depthwise_(*stages.depthwise),
        input_(input),
        layout_(expand_ ? expand_->convolution.layout() : PanelLayout(0, depthwise_.channels)),
        kept_(std::min(height().reach(band_lines), height().input)),
        ring_floats_(round_up(kept_ * width() * layout_.widest_step(), kLineFloats)),
        rings_(rings) {
    if (expand_) patches_.emplace(expand_->convolution, input, kept_);
  }

  int64_t scratch_floats() const {
    return expand_ ? rings_ * ring_floats_ + round_up(patches_->scratch_floats(), kLineFloats) : 0;
  }

  // If `continues`, the previous call with this scratch computed the lines just above, and the
  // expanded lines that the two bands share are still in the ring buffers.
  void run(int64_t image, Range lines, Range panels, Range channels, bool continues, float* scratch,
           const Region& out) const {
    if (expand_) {
      Range fresh = height().inputs_of(lines);
      if (continues) fresh.begin = std::max(fresh.begin, height().inputs_of({0, lines.begin}).end);
      float* staged = scratch + rings_ * ring_floats_;
      if (fresh.size() > 0) patches_->stage(image, fresh, staged);
      const Rows rows = patches_->rows(image, fresh, staged);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel, scratch += ring_floats_) {
        const PanelLayout::Place place = layout_.place(panel);
        expand(rows, image, fresh, place, scratch);
        depthwise_lines(depthwise_, {scratch, place.step, kept_}, lines, place.columns.size(),
                        out.at(0, place.columns.begin - channels.begin));
      }
    } else {
      const int64_t first = image * height().input * width() * depthwise_.channels + channels.begin;
      depthwise_lines(depthwise_, {input_.parts[0].data + first, depthwise_.channels}, lines,
                      channels.size(), out);
    }
    finish(depthwise_.epilogue, out, lines.size() * depthwise_.window.width.output,
           channels.size());
  }

 private:
  const Axis& height() const { return depthwise_.window.height; }
  int64_t width() const { return depthwise_.window.width.input; }

  // `rows` are the patches of `lines`, which may wrap around the ring.
  void expand(Rows rows, int64_t image, Range lines, const PanelLayout::Place& place,
              float* ring) const {
    for (int64_t line = lines.begin; line < lines.end;) {
      const int64_t slot = line % kept_;
      const int64_t count = std::min(lines.end - line, kept_ - slot);
      rows.count = count * width();
      multiply(rows, place.in(expand_->filter), expand_->epilogue,
               {ring + slot * width() * place.step, place.step,
                (image * height().input + line) * width(), place.columns.begin});
      rows.data += count * rows.line_step;
      line += count;
    }
  }

  const PackedConvolution* expand_;
  const Depthwise& depthwise_;
  Image input_;
  PanelLayout layout_;
  int64_t kept_;
  int64_t ring_floats_;
  int64_t rings_;
  std::optional<Patches> patches_;
};

Cycles cost_of(const PackedConvolution* stage) { return stage ? stage->convolution.cost() : 0; }
int64_t weights_of(const PackedConvolution* stage) {
  return stage ? stage->convolution.layout().size() : 0;
}

// Large images: a task takes a few lines through all the stages.
void run_by_lines(Workspace& workspace, const Bottleneck& stages, const Image& input,
                  const Region& output) {
  // Enough rows for the projection to make good use of each weight that it loads.
  constexpr int64_t kBandPixels = 48;
  const Depthwise& depthwise = *stages.depthwise;
  const int64_t height = depthwise.window.height.output;
  const int64_t width = depthwise.window.width.output;
  const int64_t channels = depthwise.channels;
  const int64_t shares =
      workspace.threads() / std::gcd(workspace.threads(), depthwise.window.batch);
  const int64_t bands =
      std::min(height, round_up(ceil_div(height, ceil_div(kBandPixels, width)), shares));
  const int64_t band_lines = ceil_div(height, bands);
  const int64_t stride = round_up(channels, tile_shape().lanes);
  const Range panels = {0, PanelLayout(0, channels).panels()};
  const ExpandDepthwiseStages front(stages, input, band_lines, panels.size());
  const PackedConvolution* project = stages.project;
  const PanelLayout layout = project ? project->convolution.layout() : PanelLayout();

  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const int64_t image = task / bands;
    const Range lines = Range::part(height, task % bands, bands);
    const int64_t row = (image * height + lines.begin) * width;
    const Region middle =
        project ? Region{scratch.data + front.scratch_floats(), stride, row} : output.at(row, 0);
    const bool continues = lines.begin > 0 && scratch.holds == task - 1;
    front.run(image, lines, panels, {0, channels}, continues, scratch.data, middle);
    scratch.holds = task;
    for (int64_t panel = 0; panel < layout.panels(); ++panel) {
      const PanelLayout::Place place = layout.place(panel);
      multiply(Rows::of({middle.data, stride}, lines.size() * width, channels),
               place.in(project->filter), project->epilogue, output.at(row, place.columns.begin));
    }
  };
  workspace.run(depthwise.window.batch * bands,
                cost_of(stages.expand) + depthwise.cost() + cost_of(project),
                front.scratch_floats() + (project ? band_lines * width * stride : 0), run_task);
}

// Small images: a task takes one panel's channels of a whole image through the first two stages.
void run_by_channels(Workspace& workspace, const Bottleneck& stages, const Image& input,
                     float* output) {
  const Depthwise& depthwise = *stages.depthwise;
  const auto& [batch, depth, height, width] = depthwise.window;
  const int64_t images = batch;
  const Range lines = {0, height.output};
  const int64_t pixels = height.output * width.output;
  const PanelLayout layout(0, depthwise.channels);
  const ExpandDepthwiseStages front(stages, input, height.output, 1);
  const Region middle = {
      stages.project ? workspace.shared(batch * pixels * depthwise.channels) : output,
      depthwise.channels};

  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const int64_t image = task / layout.panels();
    const int64_t panel = task % layout.panels();
    const Range channels = layout.place(panel).columns;
    front.run(image, lines, {panel, panel + 1}, channels, false, scratch.data,
              middle.at(image * pixels, channels.begin));
  };
  workspace.run(images * layout.panels(), cost_of(stages.expand) + depthwise.cost(),
                front.scratch_floats(), run_task);
  if (const PackedConvolution* project = stages.project) {
    const Channels all[] = {{middle.data, depthwise.channels}};
    convolve(workspace, project->convolution, {all}, project->filter, project->epilogue, output);
  }
}

}  // namespace

void run_bottleneck(Workspace& workspace, const Bottleneck& stages, const Image& input,
                    float* output) {
  const Window& window = stages.depthwise->window;
  if (window.output_pixels() == 0) return;
  // Splitting by lines makes every thread read all the weights, and expand again the lines that its
  // stripe shares with the next. Both costs matter only when the image is small.
  const int64_t image_floats = window.input_pixels() * stages.depthwise->channels;
  const int64_t weights = weights_of(stages.expand) + weights_of(stages.project);
  const int64_t stripe_lines = window.batch * window.height.output / workspace.threads();
  const bool small = image_floats < 2 * weights || stripe_lines < 4 * window.height.kernel;
  const PanelLayout layout(0, stages.depthwise->channels);
  const bool fits = stages.expand == nullptr ||
                    window.height.input * window.width.input * layout.widest_step() <= kCacheFloats;
  if (small && fits && layout.panels() >= workspace.threads()) {
    run_by_channels(workspace, stages, input, output);
  } else {
    const int64_t channels =
        stages.project ? stages.project->convolution.output_channels : stages.depthwise->channels;
    run_by_lines(workspace, stages, input, {output, channels});
  }
}

}  // namespace trueshape::cpu
