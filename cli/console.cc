#include "cli/console.h"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <utility>

#include "cli/text.h"
#include "cli/timing.h"

namespace oarlock::cli {
namespace {

std::mutex console_mutex;
size_t progress_width = 0;  // Of the line that is on the screen.
bool has_progress = false;

bool is_on_terminal() {
#ifdef _WIN32
  return _isatty(_fileno(stderr)) != 0;
#else
  return isatty(STDERR_FILENO) != 0;
#endif
}

// With no escape codes, which not every terminal has.
void erase_progress() {
  if (progress_width > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(std::exchange(progress_width, 0)), "");
}

}  // namespace

void print(std::string_view text) {
  const std::scoped_lock lock(console_mutex);
  erase_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Failure("cannot write the report");
  }
}

void print_error(std::string_view message) {
  const std::scoped_lock lock(console_mutex);
  erase_progress();
  std::fputs("oarlock: ", stderr);
  for (size_t start = 0; start <= message.size();) {
    const size_t end = std::min(message.find('\n', start), message.size());
    std::fprintf(stderr, "%s\n", printable(message.substr(start, end - start)).c_str());
    start = end + 1;
  }
}

Progress::Progress(std::string task) : task_(std::move(task)) {
  const std::scoped_lock lock(console_mutex);
  if (has_progress || !is_on_terminal()) return;
  painter_ = std::thread(&Progress::draw_until_done, this);
  has_progress = true;
}

Progress::~Progress() {
  if (!painter_.joinable()) return;
  {
    const std::scoped_lock lock(console_mutex);
    is_done_ = true;
    has_progress = false;
    erase_progress();
  }
  done_.notify_one();
  painter_.join();
}

void Progress::draw_until_done() {
  const Stopwatch watch;
  std::unique_lock lock(console_mutex);
  while (!done_.wait_for(lock, std::chrono::milliseconds(500), [&] { return is_done_; })) {
    const double fraction = std::min(fraction_.load(std::memory_order_relaxed), 1.0);
    const std::string line =
        task_ + ": " + (fraction >= 0 ? fixed(100 * fraction, 0) + "%, " : "") + fixed(watch.seconds(), 0) + " s";
    erase_progress();
    std::fputs(line.c_str(), stderr);
    progress_width = line.size();
  }
}

}  // namespace oarlock::cli
