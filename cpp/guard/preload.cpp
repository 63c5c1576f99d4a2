// Preloaded into every process of a program that runs on the host driver.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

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
// calls on a disk, and would take it for a failure, so the call is made again if `may_restart`.
template <class Result, class MayRestart, class... Words>
Result restart(std::atomic<void*>& usual, const char* name, MayRestart may_restart,
               Words... arguments) {
  if (!usual) usual = dlsym(RTLD_NEXT, name);
  const int before = errno;
  for (;;) {
    const Result result = reinterpret_cast<Result (*)(Words...)>(usual.load())(arguments...);
    if (!has_failed(result) || errno != EINTR || !may_restart()) return result;
    errno = before;
  }
}

// Opening a pipe or a device may really wait, and a program may want a signal to end that.
bool is_plain_file(Word folder, Word path) {
  struct stat status;
  const bool is_plain = fstatat(folder, reinterpret_cast<const char*>(path), &status, 0) != 0 ||
                        S_ISREG(status.st_mode);
  errno = EINTR;
  return is_plain;
}

// The failed call has filled in the template's six Xs.
bool reset_template(Word name, int suffix_length) {
  char* const text = reinterpret_cast<char*>(name);
  std::memset(text + std::strlen(text) - suffix_length - 6, 'X', 6);
  return true;
}

}  // namespace

// The label gives the symbol its name, without a clash with the C library's declaration.
#define RESTARTED_IF(Result, name, condition)                                            \
  __attribute__((visibility("default"))) Result restarted_##name(Word, Word, Word, Word, \
                                                                 Word) __asm__(#name);   \
  Result restarted_##name(Word a, Word b, Word c, Word d, Word e) {                      \
    static std::atomic<void*> usual;                                                     \
    return restart<Result>(usual, #name, [&] { return condition; }, a, b, c, d, e);      \
  }
#define RESTARTED(name) RESTARTED_IF(int, name, true)
// With its form for large files.
#define BOTH_RESTARTED_IF(Result, name, condition) \
  RESTARTED_IF(Result, name, condition) RESTARTED_IF(Result, name##64, condition)

BOTH_RESTARTED_IF(int, creat, is_plain_file(AT_FDCWD, a))
BOTH_RESTARTED_IF(void*, fopen, is_plain_file(AT_FDCWD, a))
BOTH_RESTARTED_IF(int, open, is_plain_file(AT_FDCWD, a))
BOTH_RESTARTED_IF(int, openat, is_plain_file(a, b))
BOTH_RESTARTED_IF(int, mkostemp, reset_template(a, 0))
BOTH_RESTARTED_IF(int, mkostemps, reset_template(a, b))
BOTH_RESTARTED_IF(int, mkstemp, reset_template(a, 0))
BOTH_RESTARTED_IF(int, mkstemps, reset_template(a, b))
RESTARTED_IF(void*, mkdtemp, reset_template(a, 0))
RESTARTED_IF(void*, sem_open, true)
RESTARTED(renameat2)
RESTARTED(sem_unlink)
RESTARTED(shm_open)
RESTARTED(shm_unlink)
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
