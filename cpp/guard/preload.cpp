// Preloaded into every process of a program that runs on the host driver.
#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

// Our sitecustomize readies the frameworks. It must come first, also after `export PYTHONPATH=.`.
__attribute__((constructor)) void keep_site_on_python_path() {
  const char* site = std::getenv("CUDA_OVERHEAD_SITE");
  if (!site) return;
  const char* given = std::getenv("PYTHONPATH");
  if (!given || !*given) return void(setenv("PYTHONPATH", site, 1));
  const size_t length = std::strlen(site);
  if (std::strncmp(given, site, length) == 0 && (given[length] == ':' || !given[length])) return;
  if (char* joined = static_cast<char*>(std::malloc(length + std::strlen(given) + 2))) {
    std::strcat(std::strcat(std::strcpy(joined, site), ":"), given);
    setenv("PYTHONPATH", joined, 1);
    std::free(joined);
  }
}

// Every argument of the functions below is an integer or a pointer, and none has more than five.
using Word = intptr_t;

bool has_failed(int result) { return result < 0; }
bool has_failed(void* result) { return !result; }

// A signal can interrupt a call that waits for the guard on files. Programs never see that of these
// calls on a disk, and would take it for a failure, so the call is made again.
template <class Result, class... Words>
Result restart(std::atomic<void*>& usual, const char* name, Words... arguments) {
  if (!usual) usual = dlsym(RTLD_NEXT, name);
  const int before = errno;
  for (;;) {
    const Result result = reinterpret_cast<Result (*)(Words...)>(usual.load())(arguments...);
    if (!has_failed(result) || errno != EINTR) return result;
    errno = before;
  }
}

}  // namespace

// The label gives the symbol its name, without a clash with the C library's declaration.
#define RESTARTED_AS(Result, name)                                                       \
  __attribute__((visibility("default"))) Result restarted_##name(Word, Word, Word, Word, \
                                                                 Word) __asm__(#name);   \
  Result restarted_##name(Word a, Word b, Word c, Word d, Word e) {                      \
    static std::atomic<void*> usual;                                                     \
    return restart<Result>(usual, #name, a, b, c, d, e);                                 \
  }
#define RESTARTED(name) RESTARTED_AS(int, name)

RESTARTED_AS(void*, fopen)
RESTARTED_AS(void*, fopen64)
RESTARTED(bind)
RESTARTED(chmod)
RESTARTED(chown)
RESTARTED(fchmod)
RESTARTED(fchmodat)
RESTARTED(fchown)
RESTARTED(fchownat)
RESTARTED(fremovexattr)
RESTARTED(fsetxattr)
RESTARTED(futimens)
RESTARTED(lchown)
RESTARTED(link)
RESTARTED(linkat)
RESTARTED(lremovexattr)
RESTARTED(lsetxattr)
RESTARTED(mkdir)
RESTARTED(mkdirat)
RESTARTED(mkfifo)
RESTARTED(remove)
RESTARTED(removexattr)
RESTARTED(rename)
RESTARTED(renameat)
RESTARTED(rmdir)
RESTARTED(setxattr)
RESTARTED(symlink)
RESTARTED(symlinkat)
RESTARTED(truncate)
RESTARTED(truncate64)
RESTARTED(unlink)
RESTARTED(unlinkat)
RESTARTED(utimensat)
RESTARTED(utimes)
