// Prometheus metrics. Define one at namespace scope beside the code that it measures; it shows
// once it has a series.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nodemark::metrics {

using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Every metric, in the text exposition format.
std::string render();

class Metric {
 public:
  Metric(const Metric&) = delete;
  Metric& operator=(const Metric&) = delete;

 protected:
  // `name` and `help` must be literals.
  Metric(std::string_view name, std::string_view type, std::string_view help);
  ~Metric();

  // The numbers of one series, `size` zeros at first.
  std::vector<double>& series(Labels labels, std::size_t size = 1);

  std::vector<double> bounds_;                         // Of a histogram's buckets.
  std::map<std::string, std::vector<double>> series_;  // By rendered labels.

 private:
  friend std::string render();
  std::string_view name_, type_, help_;
};

class Counter : public Metric {
 public:
  Counter(std::string_view name, std::string_view help) : Metric(name, "counter", help) {}
  void add(Labels labels = {}, double amount = 1) { series(labels)[0] += amount; }
};

class Gauge : public Metric {
 public:
  Gauge(std::string_view name, std::string_view help) : Metric(name, "gauge", help) {}
  void set(double value, Labels labels = {}) { series(labels)[0] = value; }
  void clear() { series_.clear(); }
};

class Histogram : public Metric {
 public:
  Histogram(std::string_view name, std::string_view help, std::vector<double> bounds);
  void observe(double value, Labels labels = {});
};

}  // namespace nodemark::metrics
