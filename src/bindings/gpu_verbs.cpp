#include "bindings/gpu_verbs.h"

#include "api/gpu_predictor.h"
#include "report/report_json.h"

namespace trueshape::bindings {
namespace {

using report::json_array;

std::optional<gpu::Limits> limits_of(const Request& call) {
  if (!call.has("limits")) return std::nullopt;
  const Json& limits = call["limits"];
  return gpu::Limits{limits.at("buffer_bytes").as_integer(),
                     limits["fewest_elements"].is_null() ? gpu::Limits().fewest_elements
                                                         : limits["fewest_elements"].as_integer()};
}

Json describe(const gpu::Timetable& timetable) {
  const auto buffers_of = [](const std::vector<gpu::Transfer>& transfers) {
    return report::json_array(transfers, std::mem_fn(&gpu::Transfer::buffer));
  };
  const auto describe_launch = [](const gpu::Launch& launch) {
    return Json::Object{{"source", launch.dispatch->source},
                        {"workgroups", report::json_array(launch.dispatch->workgroups)},
                        {"buffers", report::json_array(launch.buffers)}};
  };
  const auto describe_download = [](const gpu::Transfer& transfer) {
    return Json::Object{{"buffer", transfer.buffer}, {"bytes", transfer.bytes}};
  };
  const auto describe_stage = [&](const gpu::Stage& stage) {
    return Json::Object{{"uploads", buffers_of(stage.uploads)},
                        {"launches", report::json_array(stage.launches, describe_launch)},
                        {"downloads", report::json_array(stage.downloads, describe_download)}};
  };
  return Json::Object{{"buffers", report::json_array(timetable.buffer_bytes)},
                      {"constants", buffers_of(timetable.constants)},
                      {"stages", report::json_array(timetable.stages, describe_stage)}};
}

// Its tensors are the stage's uploads, followed by the constants if the plan is news.
Reply next_turn(LiveModel& live, const std::shared_ptr<GpuPredictor>& predictor,
                const Request& call, std::span<const Tensor> downloads) {
  const std::optional<GpuPredictor::Turn> turn = predictor->advance(downloads);
  live.exchange_waiting(turn ? predictor : nullptr);
  if (!turn) return Reply::of(predictor->take_prediction(), live, call.flag("named"));
  const gpu::Timetable& timetable = turn->run->timetable();
  Reply reply{.tensors = turn->run->contents(timetable.stages[turn->stage].uploads)};
  reply.with("plan", turn->plan).with("stage", turn->stage);
  if (std::ranges::count(call["known"].as_array(), Json(turn->plan)) > 0) return reply;
  std::ranges::move(turn->run->contents(timetable.constants), std::back_inserter(reply.tensors));
  return reply.with("timetable", describe(timetable));
}

}  // namespace

Reply begin_on_gpu(LiveModel& live, const Request& call) {
  const auto predictor = live.gpu_predictor(call.texts("outputs"), limits_of(call));
  predictor->begin(call.data("inputs"), call.integer("batch_size"));
  return next_turn(live, predictor, call, {});
}

Reply resume_on_gpu(LiveModel& live, const Request& call) {
  const std::shared_ptr<GpuPredictor> predictor = live.exchange_waiting(nullptr);
  if (!predictor) fail(Code::kUsage, "no prediction has begun");
  std::vector<Tensor> downloads;
  for (const Data& data : call.data("inputs")) downloads.push_back(std::get<Tensor>(data.source));
  return next_turn(live, predictor, call, downloads);
}

Reply list_steps(LiveModel& live, const Request& call) {
  const LiveModel::Snapshot now = live.snapshot();
  GpuPredictor predictor(now.model, now.options, now.fit.threads, limits_of(call));
  predictor.begin(call.data("inputs"), call.integer("batch_size"));
  const Report report = predictor.take_prediction().report;
  if (report.verdict() != Verdict::kOk) return Reply::refusal(report);
  return Reply().with("steps",
                      report::json_array(predictor.steps(), [](const GpuPredictor::Placed& step) {
                        Json json = Json::Object{{"name", step.name},
                                                 {"kernel", step.kernel},
                                                 {"backend", step.is_on_gpu ? "webgpu" : "cpu"}};
                        if (!step.reason.empty()) json.member("reason") = step.reason;
                        return json;
                      }));
}

Reply foresee_outputs(LiveModel& live, const Request& call) {
  LiveModel::Snapshot now = live.snapshot();
  if (!call.texts("outputs").empty()) now.options.outputs = call.texts("outputs");
  const auto outputs = foresee(now.model, now.options, call.data("inputs"));
  return outputs ? Reply().with("outputs", report::json_array(*outputs)) : Reply();
}

}  // namespace trueshape::bindings
