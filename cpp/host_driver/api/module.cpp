// Modules, libraries and the linker.
#include <fstream>
#include <iterator>

#include "bodies.inc"

namespace host::api {

struct Linker : Object {
  KIND("linker", INVALID_HANDLE);
  std::string output = std::string(kLinked) + '\0';
};

static std::string file_contents(const char* path) {
  std::ifstream file(&at(path), std::ios::binary);
  REQUIRE(file, FILE_NOT_FOUND);
  const std::string data{std::istreambuf_iterator<char>(file), {}};
  require_whole(data);
  return data;
}

// Nothing is compiled, so the logs are empty.
static void answer_options(unsigned count, const CUjit_option* options, void** values) {
  VALID((options && values) || count == 0);
  for (unsigned i = 0; i < count; ++i) {
    const bool is_log =
        options[i] == CU_JIT_INFO_LOG_BUFFER || options[i] == CU_JIT_ERROR_LOG_BUFFER;
    if (is_log && values[i]) *static_cast<char*>(values[i]) = 0;
  }
}

// A library belongs to no context.
static uint64_t load(const void* data, Context* context) {
  VALID(data);
  Image image;
  note_bytes("image", data, read_image(static_cast<const char*>(data), image));
  auto& module = make<Module>(context);
  module.is_library = !context;
  for (const auto& [name, signature] : image.kernels) {
    Function& function = make_function(module.handle, name, signature);
    function.home = context;
    module.functions[name] = function.handle;
  }
  for (const auto& [name, variable] : image.variables) {
    const uint64_t address = allocate(variable.size, variable.managed ? Use::managed : Use::device,
                                      nullptr, module.handle)
                                 .handle;
    copy_bytes(module.variables[name] = address, address_of(variable.initial.data()),
               variable.initial.size());
  }
  return module.handle;
}

static uint64_t part_named(const std::map<std::string, uint64_t>& parts, const char* name) {
  note("name", name, std::strlen(&at(name)));
  const auto found = parts.find(name);
  REQUIRE(found != parts.end(), NOT_FOUND);
  return found->second;
}

static Module& library_of(CUlibrary handle) {
  return get<Module>(handle, CUDA_ERROR_INVALID_HANDLE);
}

static void give_variable(CUdeviceptr* address, size_t* size, const Module& module,
                          const char* name) {
  VALID(address || size);
  const auto& region = get<Region>(part_named(module.variables, name));
  optional(address, region.handle);
  optional(size, region.size);
}

static void give_functions(void* to, unsigned room, const Module& module) {
  auto* handles = static_cast<uint64_t*>(to);
  for (const auto& [name, handle] : module.functions) {
    if (room > 0) {
      at(handles++) = handle;
      --room;
    }
  }
}

void cuModuleLoadData(CUmodule* module, const void* image) {
  VALID(module);
  write_as(module, load(image, &current()));
}

void cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  api::cuModuleLoadData(module, image);
}

void cuModuleLoad(CUmodule* module, const char* path) {
  api::cuModuleLoadData(module, file_contents(path).c_str());
}

void cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options,
                        void** values) {
  answer_options(count, options, values);
  api::cuModuleLoadData(module, image);
}

void cuModuleUnload(CUmodule module) {
  current();
  REQUIRE(!get<Module>(module).is_library, NOT_PERMITTED);
  destroy(address_of(module));
}

void cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  current();
  write_as(function, part_named(get<Module>(module).functions, name));
}

void cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  current();
  give_variable(address, size, get<Module>(module), name);
}

void cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  at(count) = get<Module>(module).functions.size();
}

void cuModuleEnumerateFunctions(CUfunction* functions, unsigned room, CUmodule module) {
  give_functions(functions, room, get<Module>(module));
}

void cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) { at(mode) = CU_MODULE_LAZY_LOADING; }

void cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* jit_options,
                       void** jit_values, unsigned jit_count, CUlibraryOption* options, void**,
                       unsigned count) {
  VALID(library && (options || count == 0));
  answer_options(jit_count, jit_options, jit_values);
  // A caller with no options may pass null or an empty array.
  note("jitOptions", jit_options, jit_count);
  note("jitOptionsValues", jit_options, 0);
  note("libraryOptions", options, count);
  note("libraryOptionValues", options, 0);
  write_as(library, load(image, nullptr));
}

void cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* jit_options,
                           void** jit_values, unsigned jit_count, CUlibraryOption* options,
                           void** values, unsigned count) {
  api::cuLibraryLoadData(library, file_contents(path).c_str(), jit_options, jit_values, jit_count,
                         options, values, count);
}

void cuLibraryUnload(CUlibrary library) {
  VALID(get<Module>(library).is_library);
  destroy(address_of(library));
}

void cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  write_as(kernel, part_named(library_of(library).functions, name));
}

void cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  at(count) = library_of(library).functions.size();
}

void cuLibraryEnumerateKernels(CUkernel* kernels, unsigned room, CUlibrary library) {
  give_functions(kernels, room, library_of(library));
}

void cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  current();
  at(module) = library_of(library).as<CUmodule>();
}

void cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  current();
  give_variable(address, size, library_of(library), name);
}

void cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  REQUIRE(get<Region>(part_named(library_of(library).variables, name)).use == Use::managed,
          NOT_FOUND);
  give_variable(address, size, library_of(library), name);
}

void cuLinkCreate_v2(unsigned count, CUjit_option* options, void** values, CUlinkState* state) {
  Context& context = current();
  VALID(state);
  answer_options(count, options, values);
  *state = make<Linker>(&context).as<CUlinkState>();
}

void cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void* data, size_t size, const char*,
                      unsigned count, CUjit_option* options, void** values) {
  auto& linker = get<Linker>(state);
  VALID(data && size > 0);
  answer_options(count, options, values);
  if (type > CU_JIT_INPUT_FATBINARY) refuse("objects, archives and NVVM as inputs");
  const std::string input = std::string(static_cast<const char*>(data), size) + '\0';
  Image image;
  require_whole(input);
  read_image(input.c_str(), image);
  const uint64_t length = input.size();
  linker.output.append(reinterpret_cast<const char*>(&length), sizeof length).append(input);
}

void cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char* path, unsigned count,
                      CUjit_option* options, void** values) {
  std::string data = file_contents(path);
  api::cuLinkAddData_v2(state, type, data.data(), data.size(), path, count, options, values);
}

void cuLinkComplete(CUlinkState state, void** image, size_t* size) {
  auto& output = get<Linker>(state).output.append(sizeof(uint64_t), '\0');
  at(image) = output.data();
  optional(size, output.size());
}

void cuLinkDestroy(CUlinkState state) { destroy(get<Linker>(state).handle); }

}  // namespace host::api
