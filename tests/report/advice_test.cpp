#include "report/advice.h"

#include <gmock/gmock.h>

#include "core/base/places.h"
#include "core/base/suggest.h"
#include "report/finding_text.h"
#include "report/sarif.h"
#include "trueshape/target.h"

namespace trueshape::report {
namespace {

using enum Interface;
using testing::HasSubstr;
using testing::Not;

std::string help_for(const Action& action, Interface interface) {
  return worded({.suggestions = {suggest("{}", action)}}, interface).help;
}

TEST(Advice, WordsALossForEachInterface) {
  const action::UseLoss named{R"("mse")"};
  EXPECT_EQ(help_for(named, kCommand), "use --loss mse");
  EXPECT_EQ(help_for(named, kCpp), R"(use `Objective::loss = "mse"`)");
  EXPECT_EQ(help_for(named, kPython), R"-(use `model.compile(loss="mse")`)-");
  EXPECT_EQ(help_for(named, kJavaScript), R"-(use `model.compile({loss: "mse"})`)-");
  EXPECT_EQ(help_for(named, kPage), "use the loss `mse`");

  const action::UseLoss listed{R"([null, {"from_logits": true}])"};
  EXPECT_EQ(help_for(listed, kCommand), R"(use --loss '[null, {"from_logits": true}]')");
  EXPECT_THAT(help_for(listed, kPython), HasSubstr(R"(loss=[None, {"from_logits": True}])"));
}

TEST(Advice, WordsAFixWithShapesForEachInterface) {
  const action::RunFix fix{.shapes = {{"x", {{"batch", 6}}}}};
  EXPECT_EQ(help_for(fix, kCommand), "`trueshape fix --shape x=batch,6`");
  EXPECT_EQ(help_for(fix, kCpp), R"(`fix` with `Options::shapes = {{"x", {"batch", 6}}}`)");
  EXPECT_EQ(help_for(fix, kPython),
            R"-(`trueshape.fix(model)` after `trueshape.load(path, shapes={"x": ["batch", 6]})`)-");
  EXPECT_EQ(help_for(fix, kJavaScript),
            R"-(`model.fix()` after `loadGraphModel(path, {shapes: {"x": ["batch", 6]}})`)-");
  EXPECT_EQ(help_for(fix, kPage), "“Fix” with the shape [batch, 6] for `x`");
  EXPECT_EQ(help_for(action::RunFix{Target::kTfjsWebglF16}, kCpp),
            "`fix` for `Target::kTfjsWebglF16`");
}

TEST(Advice, NamesAFlagElsewhereOnlyAsTheCommands) {
  for (int id = 0; id <= static_cast<int>(OptionId::kCustomObjects); ++id) {
    const action::SetOption set{static_cast<OptionId>(id)};
    const std::string flag = help_for(set, kCommand);
    EXPECT_THAT(flag, testing::StartsWith("--"));
    for (const Interface interface : {kCpp, kPython, kJavaScript, kPage}) {
      EXPECT_THAT(help_for(set, interface),
                  testing::AnyOf(Not(HasSubstr("--")), "the `trueshape` command's `" + flag + '`'));
    }
  }
}

TEST(Advice, JoinsAlternativesAndKeepsBracesInNames) {
  const Finding finding{.suggestions = {suggest("leave out {}", "{}.npy"),
                                        suggest("give {}", action::GiveShape{"{}"}),
                                        suggest("{}", action::GiveInput{"x"})}};
  EXPECT_EQ(worded(finding, kCommand).help,
            "leave out {}.npy, or give --shape {}=DIMS or --input x=FILE");
}

TEST(Advice, CanBeWordedAgainForAnotherInterface) {
  const Finding first = worded(
      about_option(OptionId::kFreeze, {.suggestions = {suggest("see {}", action::RunInspect{})}}),
      kCpp);
  EXPECT_EQ(first.cause, "Objective::frozen");
  const Finding second = worded(first, kCommand);
  EXPECT_EQ(second.cause, "--freeze");
  EXPECT_EQ(second.help, "see `trueshape inspect`");
  EXPECT_EQ(second.places.size(), 1);
}

TEST(Advice, ShowsALineOfSourceInTextAndInSarif) {
  Finding finding = at_layer("lstm", "LSTM", {.message = "it needs a sequence"});
  finding.places.front().source = SourceLine{"my train.py", 15};
  EXPECT_THAT(render(finding, kCommand), HasSubstr("\n  my train.py:15: `lstm`\n"));
  const Json log = to_sarif({finding}, "model.keras");
  const Json& where = log["runs"].at(0)["results"].at(0)["locations"].at(0)["physicalLocation"];
  EXPECT_EQ(where["artifactLocation"]["uri"], Json("my%20train.py"));
  EXPECT_EQ(where["region"]["startLine"], Json(15));
}

}  // namespace
}  // namespace trueshape::report
