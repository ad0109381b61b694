#include "core/base/error.h"

namespace oarlock {

// Out of line, so that the thousands of checks in the library each cost one call.
void throw_error(ErrorCode code, const std::string& message) { throw Error(code, message); }

}  // namespace oarlock
