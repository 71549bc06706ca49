#include "bindings/handle.h"

#include "api/for_packages.h"
#include "bindings/gpu_verbs.h"
#include "bindings/live_model.h"
#include "bindings/reply.h"
#include "bindings/request.h"
#include "core/base/borrowed_files.h"
#include "core/base/bug.h"
#include "core/base/os.h"
#include "io/containers/image/image.h"
#include "io/containers/zip_writer.h"
#include "report/history.h"
#include "report/page.h"
#include "report/report_json.h"
#include "report/summary_text.h"
#include "trueshape/diff.h"
#include "trueshape/fix.h"
#include "trueshape/saving.h"

namespace trueshape::bindings {
namespace {

using report::finite_or_null;

// The verbs that only Python has would lengthen a browser's download.
#ifdef __EMSCRIPTEN__
constexpr bool kServesPython = false;
#else
constexpr bool kServesPython = true;
#endif

// What a verb is given.
struct Call : Request {
  const std::function<void()>& pause;
};

// Verbs that need a model.

Reply inspect(LiveModel& live, const Call&) {
  const LiveModel::Snapshot now = live.snapshot();
  const Summary summary = now.model.inspect(now.options);
  if (summary.layers.empty()) return Reply::refusal(summary.report);
  return Reply()
      .with("text", report::describe_summary(summary))
      .with("parameters", summary.parameters);
}

Report check_as(const LiveModel::Snapshot& now, const Call& call) {
  const auto& [model, options, objective, fit] = now;
  const bool trains = call.has("labels");
  Report report = trains ? check_training(model, call.samples(), objective, options)
                         : model.check(options, call.data("inputs"));
  if (call.target()) hold_to_target(model, *call.target(), options, trains, report);
  return report;
}

Reply check(LiveModel& live, const Call& call) {
  return Reply().with(check_as(live.snapshot(), call));
}

// Draws the graph at the shapes that the report was made for.
Reply page(LiveModel& live, const Call& call) {
  LiveModel::Snapshot now = live.snapshot();
  now.options.shapes = call.shapes("shapes");
  const Summary summary = now.model.inspect(now.options);
  return Reply().with("html",
                      report::make_page(call["report"], summary.layers, call.text("title")));
}

// What the viewer shows: the graph and the report, at these shapes or for these data.
Reply draw(LiveModel& live, const Call& call) {
  LiveModel::Snapshot now = live.snapshot();
  if (call.has("shapes")) now.options.shapes = call.shapes("shapes");
  const Summary summary = report::summary_as_checked(now.model, now.options, check_as(now, call));
  return Reply().with(summary.report).with("layers", report::json_array(summary.layers));
}

Reply predict(LiveModel& live, const Call& call) {
  return Reply::of(live.predictor(call.texts("outputs"))
                       ->predict(call.data("inputs"), call.integer("batch_size"), call.pause),
                   live, call.flag("named"));
}

Reply output_keys(LiveModel& live, const Call&) {
  const LiveModel::Snapshot now = live.snapshot();
  return Reply().with("names", report::json_array(structured_output_keys(now.model, now.options)));
}

Reply reset_states(LiveModel& live, const Call&) {
  live.reset_states();
  return {};
}

Reply compile(LiveModel& live, const Call& call) {
  live.compile(call.objective());
  return {};
}

Reply put_samples_first(LiveModel& live, const Call& call) {
  const LiveModel::Snapshot now = live.snapshot();
  const Samples samples = call.samples();
  Reply reply{.tensors = labels_with_samples_first(now.model, samples, now.objective, now.options)};
  return reply.tensors.empty() ? reply : reply.with("labels", samples.labels.size());
}

Reply begin(LiveModel& live, const Call& call) {
  const auto purpose = call.flag("trains") ? Stepper::Purpose::kTrain : Stepper::Purpose::kEvaluate;
  return Reply::judged(live.begin(purpose, call.samples(), call.integer("batch_size")), live);
}

Reply step(LiveModel& live, const Call& call) {
  const Assessment result = live.step(call.samples(), call.class_weights(), call.flag("first"));
  return Reply::judged(result.report, live).with("figures", report::figures_json(result.figures));
}

Reply finish(LiveModel& live, const Call&) {
  live.finish();
  return {};
}

Reply learning_rate(LiveModel& live, const Call& call) {
  return Reply().with("rate", report::finite_or_null(live.learning_rate(call.number("rate"))));
}

ConvertOptions how_to_write(const LiveModel::Snapshot& now, Format format, const Call& call) {
  ConvertOptions how{.format = format,
                     .keras_version = call.integer("keras_version"),
                     .includes_optimizer = call.has("includes_optimizer")
                                               ? call.flag("includes_optimizer")
                                               : format != Format::kTfjsLayersModel,
                     .verifies = !call.flag("skips_verification"),
                     .overwrites = call.flag("overwrites"),
                     .threads = now.fit.threads};
  if (call.has("quantize")) {
    const DType dtype = parse_dtype(call.text("quantize")).value_or(DType::kUnknown);
    if (dtype != DType::kFloat16 && dtype != DType::kUInt8 && dtype != DType::kUInt16)
      fail(Code::kUsage, "`quantize` is float16, uint8 or uint16, not `{}`", call.text("quantize"));
    how.storage.quantizations.push_back({dtype});
  }
  return how;
}

Reply reply_of(const Conversion& result) {
  if (!result.is_written) return Reply::refusal(result.report);
  return Reply()
      .with(result.report)
      .with("difference", report::finite_or_null(result.difference))
      .with("quantization_error", report::finite_or_null(result.quantization_error));
}

// The one that is asked for, or else the one that the path's ending names.
std::optional<Format> wanted_format(const Model& model, const Call& call) {
  return call.format() ? call.format() : format_named_by(call.text("path"), model);
}

Reply convert(LiveModel& live, const Call& call) {
  const LiveModel::Snapshot now = live.snapshot();
  const std::optional<Format> format = wanted_format(now.model, call);
  if (!format) fail(Code::kUsage, "say which format {} is to have", call.text("path"));
  return reply_of(
      convert(now.model, call.text("path"), how_to_write(now, *format, call), now.options));
}

Reply save(LiveModel& live, const Call& call) {
  const LiveModel::Snapshot now = live.snapshot();
  const Format own = now.model.format();
  const Format for_web = holds_layers(own) ? Format::kTfjsLayersModel : Format::kTfjsGraphModel;
  const Format format =
      wanted_format(now.model, call).value_or(call.flag("for_web") ? for_web : own);
  return reply_of(save(now.model, call.text("path"), how_to_write(now, format, call), now.options));
}

// Verbs that need none.

Reply diff(const Call& call) {
  const Borrowing borrowing(BorrowedFiles::Purpose::kComputing);
  const DiffOptions options{call.options(), call.number("tolerance"), call.threads()};
  const std::vector<Data> inputs = call.data("inputs");
  const Comparison result = call.has("second")
                                ? diff(call.text("first"), call.text("second"), options, inputs)
                                : diff_half_precision(call.text("first"), options, inputs);
  require_unchanged_files();
  const bool has_outputs = !result.report.outputs.empty();
  return Reply()
      .with(result.report)
      .with("tensors_agreeing", result.tensors_agreeing)
      .with("largest_difference",
            has_outputs ? report::finite_or_null(result.largest_difference) : Json());
}

Reply decode_image(const Call& call) {
  const Tensor& bytes = call.tensor(0);
  const Bytes file("the image", {bytes.data<char>(), bytes.byte_size()}, nullptr);
  const int64_t channels = call.integer("channels", 0).value_or(0);
  if (channels > 4) fail(Code::kUsage, "an image has at most 4 channels, not {}", channels);
  if (call.flag("all_frames") && image_format_of(file.view()) == ImageFormat::kGif)
    return {.tensors = {decode_gif(file)}};
  return {.tensors = {decode_image(file, {.channels = static_cast<int>(channels)})}};
}

// A browser downloads one file at a time.
Reply zip(const Call& call) {
  const std::filesystem::path folder = call.text("folder");
  ZipWriter archive(call.text("path"));
  for (const std::string& name : call.texts("names"))
    archive.add(name, os::map_file(folder / name).view());
  archive.commit(Sync::kNo);
  return {};
}

Reply failure(std::vector<Finding> findings) {
  Reply reply = Reply::refusal({.findings = std::move(findings)});
  reply.json.member("report").member("format") = nullptr;
  return reply;
}

}  // namespace

class Handle::Verbs {
 public:
  Reply answer(std::string_view verb, const Call& call) {
    if (verb == "load" && call.flag("only_to_check"))
      borrowed_ = std::make_shared<BorrowedFiles>(BorrowedFiles::Purpose::kChecking);
    const Borrowing borrowing(borrowed_);
    require_unchanged_files();
    Reply reply = run(verb, call);
    require_unchanged_files();
    return reply;
  }

  Reply run(std::string_view verb, const Call& call) {
    static const std::map<std::string_view, std::function<Reply(LiveModel&, const Call&)>>
        kOnModel = {
            {"inspect", inspect},
            {"check", check},
            {"draw", draw},
            {"predict", predict},
            {"output_keys", output_keys},
            {"begin_on_gpu", begin_on_gpu},
            {"resume_on_gpu", resume_on_gpu},
            {"steps", list_steps},
            {"foresee", foresee_outputs},
            {"reset_states", reset_states},
            {"compile", compile},
            {"put_samples_first", put_samples_first},
            {"begin", begin},
            {"step", step},
            {"finish", finish},
            {"learning_rate", learning_rate},
            {"convert", convert},
            {"save", save},
        };
    if (const auto found = kOnModel.find(verb); found != kOnModel.end())
      return found->second(*required(), call);
    if (verb == "load") return load(call);
    if (verb == "fix") return repair(call);
    if (kServesPython && verb == "diff") return diff(call);
    if (kServesPython && verb == "page") return page(*required(), call);
    if (verb == "decode_image") return decode_image(call);
    if (verb == "zip") return zip(call);
    if (verb != "dispose") fail(Code::kInternalError, "there is no verb `{}`", verb);
    replace(nullptr);
    return {};
  }

  std::shared_ptr<LiveModel> current() {
    const std::scoped_lock lock(mutex_);
    return live_;
  }

  // Calls that are under way keep the old one.
  void replace(std::shared_ptr<LiveModel> live) {
    const std::scoped_lock lock(mutex_);
    live_.swap(live);
  }

 private:
  std::shared_ptr<LiveModel> required() {
    std::shared_ptr<LiveModel> live = current();
    if (!live) fail(Code::kUsage, "the model has been disposed of");
    return live;
  }

  Reply load(const Call& call) {
    const Model model = Model::load(call.text("path"));
    const FitOptions fit{.seed = static_cast<uint64_t>(call.integer("seed", 0).value_or(0)),
                         .threads = call.threads()};
    replace(std::make_shared<LiveModel>(LiveModel::Snapshot{model, call.options(), {}, fit}));
    return Reply()
        .with("format", name_of(model.format()))
        .with("has_layers", holds_layers(model.format()));
  }

  // The repaired model takes the place of this one.
  Reply repair(const Call& call) {
    LiveModel::Snapshot now = required()->snapshot();
    if (call.has("shapes")) now.options.shapes = call.shapes("shapes");
    const Fix result = fix(now.model, {now.options,
                                       call.target(),
                                       call.format(),
                                       call.samples(),
                                       {},
                                       now.objective.loss,
                                       call.flag("changes_layers"),
                                       call.data("calibration"),
                                       now.fit.threads});
    if (!result.model) return Reply::refusal(result.report);
    // The shapes are written into it, and a graph that was rewritten has only one signature.
    Options part = now.options;
    part.shapes.clear();
    if (result.model->check(part).verdict() == Verdict::kError) part = {.outputs = part.outputs};
    replace(std::make_shared<LiveModel>(LiveModel::Snapshot{*result.model, part, {}, now.fit}));
    return Reply()
        .with(result.report)
        .with("format", name_of(result.model->format()))
        .with("has_layers", holds_layers(result.model->format()))
        .with("signature", part.signature)
        .with("tags", report::json_array(part.tags))
        .with("changes", report::json_array(result.changes))
        .with("difference", report::finite_or_null(result.difference));
  }

  std::mutex mutex_;
  std::shared_ptr<LiveModel> live_;
  std::shared_ptr<BorrowedFiles> borrowed_;  // null unless it was loaded only to be checked
};

Handle::Handle() : verbs_(std::make_unique<Verbs>()) {}

Handle::Handle(const Handle& original) : Handle() {
  if (const std::shared_ptr<LiveModel> live = original.verbs_->current())
    verbs_->replace(std::make_shared<LiveModel>(live->snapshot()));
}

Handle::~Handle() = default;

Answer Handle::call(std::string_view verb, std::string_view arguments,
                    std::span<const Tensor> tensors, const std::function<void()>& pause) {
  Reply reply;
  try {
    reply = verbs_->answer(verb, {{arguments, tensors}, pause});
  } catch (const Error& error) {
    reply = failure(error.findings());
  } catch (const std::bad_alloc&) {
    reply = failure({{.code = Code::kBadFile, .message = "there is not enough memory"}});
  } catch (const std::exception& error) {
    reply = failure({bug_finding(error)});
  }
  return {reply.json.is_null() ? "" : reply.json.dump(), std::move(reply.tensors)};
}

}  // namespace trueshape::bindings
