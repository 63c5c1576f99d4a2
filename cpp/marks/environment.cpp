// Preloaded into a traced program, to keep its environment out of the report.
//
// nsys copies /proc/PID/environ of processes that start while it records. That file shows only the
// strings that a process started with, so the variables are kept elsewhere.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// The first process starts with no variable of the user's, and reads them from this file.
static constexpr char kSource[] = "CUDA_OVERHEAD_ENVIRONMENT";

static void load(const char* path) {
  FILE* file = std::fopen(path, "r");
  if (!file) {
    std::perror("cuda-overhead cannot pass on the environment");
    _exit(126);
  }
  char* entry = nullptr;
  for (size_t size = 0; getdelim(&entry, &size, '\0', file) > 0; entry = nullptr, size = 0) {
    putenv(entry);
  }
  std::fclose(file);
  unsetenv(kSource);
}

__attribute__((constructor)) static void hide_environment() {
  if (const char* path = std::getenv(kSource)) return load(path);
  // Its children inherit everything. They hide it at once, which is nearly always in time.
  for (char** entry = environ; entry && *entry; ++entry) {
    char* original = *entry;
    if (std::strncmp(original, "LD_", 3) == 0) continue;  // the loader keeps pointers into these
    if (char* copy = strdup(original)) {
      *entry = copy;
      std::memset(original, 0, std::strlen(copy));
    }
  }
}
