#include "paddle/version.h"

const char* paddle_version(void) { return PADDLE_VERSION; }
