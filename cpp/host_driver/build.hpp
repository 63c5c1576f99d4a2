// Which build of the host driver this is.
#pragma once

#include "settings.hpp"
#include "site.hpp"

namespace host {

// The first three keep no state, and use the bodies in timed/. The rest use those in api/.
enum class Build { fast, faulty, census, program, checking, tracing };
inline constexpr Build kBuild = Build::HOST_DRIVER_BUILD;
inline constexpr const char* kBuildNames[] = {"fast",    "faulty",   "census",
                                              "program", "checking", "tracing"};
inline constexpr bool kCensus = kBuild == Build::census;

}  // namespace host
