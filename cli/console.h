// Everything that the command prints: reports on standard output, and errors and progress on standard error.
#pragma once

#include <atomic>
#include <condition_variable>
#include <string>
#include <string_view>
#include <thread>

namespace oarlock::cli {

void print(std::string_view text);

// The library's messages have lines of their own, which are kept.
void print_error(std::string_view message);

// While it lives, a line says what is going on, if standard error is a terminal and the work takes over half a second.
// One that is made while another lives shows nothing.
class Progress {
 public:
  explicit Progress(std::string task);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void set(double done, double total) { fraction_.store(done / total, std::memory_order_relaxed); }

 private:
  void draw_until_done();

  std::string task_;
  std::atomic<double> fraction_ = -1;
  bool is_done_ = false;
  std::condition_variable done_;
  std::thread painter_;
};

}  // namespace oarlock::cli
