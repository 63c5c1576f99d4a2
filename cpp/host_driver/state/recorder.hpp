// The checking build's record of calls: one JSON object a line.
#pragma once

#include <dlfcn.h>

#include <string_view>

#include "call.hpp"
#include "opaque.hpp"

namespace host {

inline std::string& recorded_calls = lasting<std::string>();

inline bool caller_holds_gil() {
  static const auto check = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_Check"));
  return check && check();
}

__attribute__((noinline)) inline void note_argument(std::string_view& names, const void* value,
                                                    size_t size, bool is_address) {
  const auto name = names.substr(0, names.find(' '));
  names.remove_prefix(std::min(names.size(), name.size() + 1));
  // Host addresses differ between callers. A body records what an input points to.
  notes.arguments[std::string(name)] = !is_address                         ? hex(value, size)
                                       : *static_cast<void* const*>(value) ? "pointer"
                                                                           : "null";
}

template <class... Args>
void note_arguments([[maybe_unused]] std::string_view names, const Args&... args) {
  if (!recording) return;
  (note_argument(names, &args, sizeof(Args),
                 std::is_pointer_v<Args> && !kOpaque<std::remove_pointer_t<Args>>),
   ...);
}

inline void record_call(const Site& site, int status) {
  std::string pairs;
  for (const auto& [key, value] : notes.arguments) {
    pairs += (pairs.empty() ? "\"" : ",\"") + key + "\":\"" + value + '"';
  }
  recorded_calls += std::string("{\"name\":\"") + site.name + "\",\"symbol\":\"" + site.symbol +
                    "\",\"status\":" + std::to_string(status) + ",\"made\":\"" + notes.made +
                    "\",\"remark\":\"" + notes.remark +
                    "\",\"gil\":" + (caller_holds_gil() ? "true" : "false") + ",\"arguments\":{" +
                    pairs + "}}\n";
}

}  // namespace host
