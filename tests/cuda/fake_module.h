// A CUDA module whose device is the host. It has the real module's code for the libraries, on the fakes of those, and
// of the kernels only Map. So device "cuda" runs whatever the libraries can do alone.
#pragma once

namespace oarlock::cuda::fake {

// Skips the test where the module cannot be opened, which is in cross builds.
void install_module();

// Device allocations that have not been released.
int allocations();

}  // namespace oarlock::cuda::fake
