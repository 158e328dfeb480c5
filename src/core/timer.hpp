#pragma once

#include <chrono>

namespace symnmf {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// What a rank does besides computing. Waiting for a slower rank counts as communication.
enum class Activity { communication, io };

/// Seconds that this process has spent on an activity.
double seconds_spent(Activity activity);

/// Charges its lifetime to an activity, unless an enclosing one is already being charged.
class Charge {
 public:
  explicit Charge(Activity activity);
  ~Charge();
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;

 private:
  Activity activity_;
  Stopwatch watch_;
};

}  // namespace symnmf
