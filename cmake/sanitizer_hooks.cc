// Lets the unit tests load the embedded engine under AddressSanitizer. It is compiled optimised and
// without the sanitizers, because their start-up calls dlsym().
#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <string_view>

namespace {

bool started = false;
[[gnu::constructor]] void NoteStart() { started = true; }

}  // namespace

extern "C" {

// The engine calls these old names. GCC's sanitizer intercepts them and, from glibc 2.34 on,
// forwards them to a null pointer.
int __pthread_mutex_lock(pthread_mutex_t* mutex) { return pthread_mutex_lock(mutex); }
int __pthread_mutex_unlock(pthread_mutex_t* mutex) { return pthread_mutex_unlock(mutex); }

// The engine looks up libc's free() for memory that libc gave it, which here is the sanitizer's.
void* dlsym(void* handle, const char* name) noexcept {
  if (started && std::string_view(name) == "free") return reinterpret_cast<void*>(&std::free);
  // A tail call, so that RTLD_NEXT still counts from the caller.
  return reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"))(handle,
                                                                                       name);
}

// The engine never frees its global state.
const char* __lsan_default_suppressions() { return "leak:libchdb.so"; }

}  // extern "C"
