#pragma once

namespace oarlock::cli {

// The command's exit status.
enum class Outcome {
  kSuccess = 0,
  kFailure = 1,  // The work failed, and there is no report.
  kWrongCommandLine = 2,
  kBadNews = 3,  // There is a report, and it names something that is wrong.
};

}  // namespace oarlock::cli
