// The host driver: a libcuda.so.1 that needs no GPU. The functions here are the harness's controls.
#include <array>
#include <utility>

#include "entry.hpp"
#include "entry_points.inc"

using namespace host;

// Also marks this library, so that it is never taken for NVIDIA's.
EXPORT const char* hostDriverBuild() {
  return std::array{"fast", "checking", "faulty", "census",
                    "tracing"}[static_cast<int>(Build::HOST_DRIVER_BUILD)];
}

EXPORT int hostDriverSettingsValid() {
  const auto is_target = [](const Symbol& symbol) { return symbol.name == fault.call(); };
  const bool known =
      fault.call().empty() || std::any_of(kSymbols.begin(), kSymbols.end(), is_target);
  return settings.valid && fault.valid() && known;
}

// Returns the number of calls that failed since the last time, and describes the first.
EXPORT long hostDriverTakeFailures(const char** call, int* status) {
  const Failures taken = std::exchange(failures, {});
  *call = taken.first_call;
  *status = taken.first_status;
  return taken.count;
}

// Only the census build counts.
EXPORT long hostDriverCalls() { return calls; }

EXPORT void hostDriverStartRecording() {
  recorder.lines.clear();
  recorder.on = true;
}

EXPORT const char* hostDriverStopRecording() {
  recorder.on = false;
  return recorder.lines.c_str();
}

// Returns the kind of each resource that is still held, one a line.
EXPORT const char* hostDriverLiveObjects() {
  static std::string text;
  text.clear();
  for (long i = 0; i < primary_retains; ++i) text += "primary context retain\n";
  for (const auto& [address, object] : objects) {
    if (object.owner) continue;  // it goes with its owner
    text += std::string(kKindNames[static_cast<int>(object.kind)]) + '\n';
  }
  return text.c_str();
}
