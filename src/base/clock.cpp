#include "base/clock.h"

#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include "base/text.h"

namespace nodemark {
namespace {

constexpr Duration kLongestDuration = 366 * 24h;
constexpr std::array<std::pair<std::string_view, Duration>, 5> kUnits{
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

// Removes and returns the leading characters of `text` that are among `allowed`.
std::string_view take(std::string_view& text, std::string_view allowed) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

Time wall_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
SteadyTime steady_now() { return std::chrono::steady_clock::now(); }
Time whole_seconds(Time time) { return std::chrono::floor<std::chrono::seconds>(time); }

double to_seconds(std::chrono::nanoseconds duration) {
  return std::chrono::duration<double>(duration).count();
}

void keep_earliest(std::optional<Time>& earliest, std::optional<Time> time) {
  if (time && (!earliest || *time < *earliest)) earliest = time;
}

std::optional<Time> parse_time(std::string_view text) {
  absl::Time time;
  const bool valid =
      absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr);
  // The library also takes words for infinity, and years of any length.
  const absl::civil_year_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  if (!valid || year < 0 || year > 9999) return std::nullopt;
  return Time(Duration(absl::ToUnixMillis(time)));
}

std::string format_time_as(Time time, const char* format) {
  const std::time_t seconds = whole_seconds(time).time_since_epoch() / 1s;
  std::tm fields{};
  gmtime_r(&seconds, &fields);
  std::array<char, 128> buffer{};
  return {buffer.data(), std::strftime(buffer.data(), buffer.size(), format, &fields)};
}

std::string format_time(Time time, int fraction_digits) {
  std::string text = format_time_as(time, "%Y-%m-%dT%H:%M:%S");
  if (fraction_digits > 0) {
    const auto milliseconds = (time - whole_seconds(time)).count();
    text += cat(".", cat(1000 + milliseconds, "000000").substr(1, fraction_digits));
  }
  return text + "Z";
}

Result<Duration> parse_duration(std::string_view text) {
  if (text == "0") return Duration::zero();
  double total = 0;
  std::string_view rest = text;
  do {
    const std::string_view number = take(rest, "0123456789.");
    const auto* unit =
        std::ranges::find(kUnits, take(rest, "dhms"), [](auto u) { return u.first; });
    double amount = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), amount);
    if (error != std::errc() || end != number.end() || unit == kUnits.end()) {
      return fail(cat(quote(text), " is not a duration such as 30s, 1h30m or 2d"));
    }
    total += amount * static_cast<double>(unit->second.count());
  } while (!rest.empty());
  if (total > static_cast<double>(kLongestDuration.count())) {
    return fail(cat(quote(text), " is longer than a year"));
  }
  return Duration(static_cast<Duration::rep>(total));
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const auto& [name, unit] : kUnits) {
    if (duration < unit) continue;
    text += cat(duration / unit, name);
    duration %= unit;
  }
  return text.empty() ? "0s" : text;
}

std::string format_age(Duration age) {
  const Duration unit = age >= 24h ? 1h : age >= 1h ? 1min : Duration(1s);
  return format_duration(std::max(age, Duration::zero()) / unit * unit);
}

Duration back_off(int failures, Duration first, Duration longest) {
  return std::min(longest, first * (1 << std::clamp(failures - 1, 0, 20)));
}

}  // namespace nodemark
