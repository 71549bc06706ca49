#include "report/history.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/report_json.h"
#include "report/text.h"

namespace trueshape::report {
namespace {

constexpr std::string_view kValidation = "val_";

// One chart, in pixels: its size, and the margins around the curves.
constexpr double kWidth = 640;
constexpr double kHeight = 260;
constexpr double kLeft = 70;
constexpr double kRight = 20;
constexpr double kTop = 36;
constexpr double kBottom = 40;
constexpr int kGridLines = 4;

std::string escaped(std::string_view text) {
  std::string xml;
  for (const char letter : printable(text)) {
    xml += letter == '&'   ? "&amp;"
           : letter == '<' ? "&lt;"
           : letter == '>' ? "&gt;"
                           : std::string(1, letter);
  }
  return xml;
}

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view colour = "#444") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" fill="{}">{}</text>)"
                     "\n",
                     x, y, anchor, colour, escaped(text));
}

std::string plot_start() {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" )", kWidth);
}

Json json_of(const Figure& figure) {
  if (figure.each.empty()) return finite_or_null(figure.value);
  return json_array(figure.each, [](double value) { return finite_or_null(value); });
}

class Chart {
 public:
  // `columns` are positions in each epoch's figures.
  Chart(std::span<const Figures> history, std::vector<size_t> columns)
      : history_(history), columns_(std::move(columns)) {
    for (const Figures& figures : history) {
      for (const size_t column : columns_) {
        if (!std::isfinite(figures[column].value)) continue;
        low_ = std::min(low_, figures[column].value);
        high_ = std::max(high_, figures[column].value);
      }
    }
    if (low_ > high_) low_ = high_ = 0;
    if (low_ == high_) high_ = low_ + std::max(std::abs(low_), 1e-9);
  }

  std::string draw() const {
    std::string svg = grid();
    for (size_t i = 0; i < columns_.size(); ++i) {
      const std::string_view colour = i == 0 ? "#1f77b4" : "#d95f02";
      svg += label(i == 0 ? kLeft : kWidth - kRight, kTop - 14, i == 0 ? "start" : "end",
                   history_.front()[columns_[i]].name, colour);
      svg += curve(columns_[i], colour);
    }
    return svg;
  }

 private:
  double x_of(int64_t epoch) const {
    return kLeft +
           (kWidth - kLeft - kRight) * epoch / std::max<int64_t>(std::ssize(history_) - 1, 1);
  }
  double y_of(double value) const {
    return kTop + (kHeight - kTop - kBottom) * (high_ - value) / (high_ - low_);
  }

  std::string grid() const {
    std::string svg;
    for (int line = 0; line <= kGridLines; ++line) {
      const double value = low_ + (high_ - low_) * line / kGridLines;
      svg += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#ddd"/>)"
                         "\n",
                         kLeft, y_of(value), kWidth - kRight);
      svg += label(kLeft - 8, y_of(value) + 4, "end", fmt::format("{:.4g}", value));
    }
    for (int64_t epoch = 0; epoch < std::ssize(history_); epoch += std::ssize(history_) / 10 + 1) {
      svg += label(x_of(epoch), kHeight - kBottom + 16, "middle", fmt::to_string(epoch + 1));
    }
    return svg + label((kLeft + kWidth - kRight) / 2, kHeight - 6, "middle", "epoch");
  }

  std::string curve(size_t column, std::string_view colour) const {
    std::string points;
    for (int64_t epoch = 0; epoch < std::ssize(history_); ++epoch) {
      const double value = history_[epoch][column].value;
      if (std::isfinite(value)) points += fmt::format("{:.1f},{:.1f} ", x_of(epoch), y_of(value));
    }
    // Repeat a single point, since a line of zero length is drawn as a dot by its round caps.
    if (history_.size() == 1) points += points;
    return fmt::format(
        R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2" stroke-linecap="round"/>)"
        "\n",
        points, colour);
  }

  std::span<const Figures> history_;
  std::vector<size_t> columns_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
};

}  // namespace

std::string describe_figures(const Figures& figures) {
  std::string text;
  for (const auto& [name, value, each] : figures) {
    text += fmt::format("{}{} ", text.empty() ? "" : "  ", printable(name));
    text += each.empty() ? fmt::format("{:#.4g}", value) : fmt::format("{::#.4g}", each);
  }
  return text;
}

Json figures_json(const Figures& figures) {
  Json json = Json::Object();
  for (const Figure& figure : figures) json.member(figure.name) = json_of(figure);
  return json;
}

Json history_json(std::span<const Figures> history) {
  Json json = Json::Object();
  for (const Figures& figures : history) {
    for (const Figure& figure : figures) {
      if (!json.contains(figure.name)) json.member(figure.name) = Json::Array();
      json.member(figure.name).as_array().push_back(json_of(figure));
    }
  }
  return json;
}

std::string plot_svg(std::span<const Figures> history) {
  std::string charts;
  double height = 0;
  const Figures first = history.empty() ? Figures() : history.front();
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i].name.starts_with(kValidation)) continue;
    std::vector<size_t> columns = {i};
    const auto twin =
        std::ranges::find(first, std::string(kValidation) + first[i].name, &Figure::name);
    if (twin != first.end()) columns.push_back(twin - first.begin());
    charts += fmt::format("<g transform=\"translate(0 {})\">\n{}</g>\n", height,
                          Chart(history, columns).draw());
    height += kHeight;
  }
  return fmt::format(R"({3}height="{1}" font-family="sans-serif" font-size="12">)"
                     "\n<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{2}</svg>\n",
                     kWidth, height, charts, plot_start());
}

bool is_history(const Bytes& file) {
  const Json json = Json::parse(file);
  const auto is_figure = [](const Json& one) { return !one.is_string() && !one.is_object(); };
  return (json.contains("loss") || json.as_object().empty()) &&
         std::ranges::all_of(json.as_object(), [&](const auto& series) {
           return std::ranges::all_of(series.second.as_array(), is_figure);
         });
}

bool is_plot(const Bytes& file) {
  const std::string_view first_line = file.view().substr(0, file.view().find('\n'));
  return first_line.starts_with(plot_start()) && first_line.ends_with(R"(font-size="12">)");
}

}  // namespace trueshape::report
