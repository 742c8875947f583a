#include "base/metrics.h"

#include <array>
#include <cstdio>

#include "base/text.h"

namespace nodemark::metrics {
namespace {

std::map<std::string_view, const Metric*>& registry() {
  static std::map<std::string_view, const Metric*> metrics;
  return metrics;
}

std::string number(double value) {
  std::array<char, 32> buffer{};
  // Not std::to_chars, whose tables would add 110 KiB to every agent.
  std::snprintf(buffer.data(), buffer.size(), "%.15g", value);
  return buffer.data();
}

void append_label(std::string& labels, std::string_view name, std::string_view value) {
  labels.append(labels.empty() ? "" : ",").append(name).append("=\"");
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') labels += '\\';
    labels += c == '\n' ? 'n' : c;
  }
  labels += '"';
}

std::string sample(std::string_view name, std::string_view labels, double value) {
  return cat(name, labels.empty() ? "" : cat("{", labels, "}"), " ", number(value), "\n");
}

}  // namespace

Metric::Metric(std::string_view name, std::string_view type, std::string_view help)
    : name_(name), type_(type), help_(help) {
  registry()[name] = this;
}

Metric::~Metric() { registry().erase(name_); }

std::vector<double>& Metric::series(Labels labels, std::size_t size) {
  std::string key;
  for (const auto& [name, value] : labels) append_label(key, name, value);
  return series_.try_emplace(std::move(key), size).first->second;
}

Histogram::Histogram(std::string_view name, std::string_view help, std::vector<double> bounds)
    : Metric(name, "histogram", help) {
  bounds_ = std::move(bounds);
}

// A series holds the buckets, then the count, then the sum.
void Histogram::observe(double value, Labels labels) {
  std::vector<double>& numbers = series(labels, bounds_.size() + 2);
  for (std::size_t i = 0; i < bounds_.size(); ++i) numbers[i] += value <= bounds_[i] ? 1 : 0;
  numbers[bounds_.size()] += 1;
  numbers.back() += value;
}

std::string render() {
  std::string out;
  for (const auto& [name, metric] : registry()) {
    if (metric->series_.empty()) continue;
    out += cat("# HELP ", name, " ", metric->help_, "\n# TYPE ", name, " ", metric->type_, "\n");
    const std::vector<double>& bounds = metric->bounds_;
    for (const auto& [labels, numbers] : metric->series_) {
      if (bounds.empty()) {
        out += sample(name, labels, numbers[0]);
        continue;
      }
      for (std::size_t i = 0; i <= bounds.size(); ++i) {
        std::string bucket = labels;
        append_label(bucket, "le", i < bounds.size() ? number(bounds[i]) : "+Inf");
        out += sample(cat(name, "_bucket"), bucket, numbers[i]);
      }
      out += sample(cat(name, "_count"), labels, numbers[bounds.size()]);
      out += sample(cat(name, "_sum"), labels, numbers.back());
    }
  }
  return out;
}

}  // namespace nodemark::metrics
