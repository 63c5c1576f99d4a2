// The host driver: a libcuda.so.1 that needs no GPU. The functions here are the harness's controls.
#include "build.hpp"
#include "failures.hpp"
#include "startup.hpp"
#include "timed/faults.hpp"

#include ENTRY_POINTS

using namespace host;

// Also marks this library, so that it is never taken for NVIDIA's.
EXPORT const char* hostDriverBuild() { return kBuildNames[static_cast<int>(kBuild)]; }

EXPORT int hostDriverSettingsValid() {
  const auto is_target = [](const Symbol& symbol) { return symbol.name == fault.call(); };
  const bool known =
      fault.call().empty() || std::any_of(kSymbols.begin(), kSymbols.end(), is_target);
  return settings.valid && fault.valid() && known;
}

// Returns the number of calls that failed since the last time, and describes the first.
EXPORT long hostDriverTakeFailures(const char** name, int* status) {
  *name = failures.first_call;
  *status = failures.first_status;
  return failures.count.exchange(0);
}
