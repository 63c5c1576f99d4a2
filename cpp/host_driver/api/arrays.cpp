// Arrays, and the texture and surface objects that view them.
#include "bodies.inc"

namespace host::api {

struct Mipmap : Object {
  KIND("mipmapped array", INVALID_HANDLE);
  std::vector<uint64_t> levels;

  void end() override {
    for (const uint64_t level : levels) destroy(level);
  }
};

struct View : Object {
  KIND("texture or surface object", INVALID_VALUE);
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC texture{};
  CUDA_RESOURCE_VIEW_DESC view{};
};

static size_t channel_bytes(CUarray_format format) {
  if (format == CU_AD_FORMAT_FLOAT) return 4;
  if (format == CU_AD_FORMAT_HALF) return 2;
  if (format >= CU_AD_FORMAT_SIGNED_INT8 && format <= CU_AD_FORMAT_SIGNED_INT32)
    return 1 << (format - CU_AD_FORMAT_SIGNED_INT8);
  if (format > CU_AD_FORMAT_UNSIGNED_INT32) refuse("normalised, compressed and video formats");
  VALID(format >= CU_AD_FORMAT_UNSIGNED_INT8);
  return 1 << (format - CU_AD_FORMAT_UNSIGNED_INT8);
}

static Array& make_array(const CUDA_ARRAY3D_DESCRIPTOR& d, uint64_t owner) {
  Context& context = current();
  VALID(d.NumChannels == 1 || d.NumChannels == 2 || d.NumChannels == 4);
  VALID(d.Width > 0 && d.Width <= 131072 && d.Height <= 65536 && d.Depth <= 32768);
  VALID(d.Height > 0 || d.Depth == 0 || d.Flags & CUDA_ARRAY3D_LAYERED);
  VALID(!(d.Flags & CUDA_ARRAY3D_CUBEMAP) ||
        (d.Width == d.Height && d.Depth > 0 && d.Depth % 6 == 0));
  if (d.Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) refuse("sparse arrays");
  const size_t element = channel_bytes(d.Format) * d.NumChannels;
  const size_t rows = std::max<size_t>(d.Height, 1);
  const Region& memory = allocate(d.Width * element * rows * std::max<size_t>(d.Depth, 1),
                                  Use::device, nullptr, context.handle);
  auto& array = make<Array>(&context, owner);
  array.description = d;
  array.element = element;
  array.pitch = d.Width * element;
  array.rows = rows;
  array.address = memory.handle;
  return array;
}

void cuArray3DCreate_v2(CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* description) {
  VALID(handle);
  *handle = make_array(at(description), 0).as<CUarray>();
}

void cuArrayCreate_v2(CUarray* handle, const CUDA_ARRAY_DESCRIPTOR* d) {
  VALID(handle && d);
  *handle = make_array({d->Width, d->Height, 0, d->Format, d->NumChannels, 0}, 0).as<CUarray>();
}

void cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR* description, CUarray handle) {
  at(description) = get<Array>(handle).description;
}

void cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR* description, CUarray handle) {
  const auto& d = get<Array>(handle).description;
  at(description) = {d.Width, d.Height, d.Format, d.NumChannels};
}

void cuArrayDestroy(CUarray handle) {
  destroy(get<Array>(handle).handle);
  tell(Effect::wait_in_free);
}

void cuMipmappedArrayCreate(CUmipmappedArray* handle, const CUDA_ARRAY3D_DESCRIPTOR* description,
                            unsigned levels) {
  VALID(handle);
  auto d = at(description);
  Array& first = make_array(d, 1);
  auto& mipmap = make<Mipmap>(&current());
  mipmap.levels = {first.handle};
  *handle = mipmap.as<CUmipmappedArray>();
  const bool has_layers = d.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
  while (mipmap.levels.size() < levels &&
         std::max({d.Width, d.Height, has_layers ? 0 : d.Depth}) > 1) {
    for (size_t* side : {&d.Width, &d.Height, has_layers ? nullptr : &d.Depth}) {
      if (side && *side > 1) *side /= 2;
    }
    mipmap.levels.push_back(make_array(d, mipmap.handle).handle);
  }
}

void cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray handle, unsigned level) {
  const auto& levels = get<Mipmap>(handle).levels;
  VALID(level < levels.size());
  write_as(array, levels[level]);
}

void cuMipmappedArrayDestroy(CUmipmappedArray handle) { destroy(get<Mipmap>(handle).handle); }

static View& make_view(const CUDA_RESOURCE_DESC& resource) {
  Context& context = current();
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    get<Array>(resource.res.array.hArray);
  } else if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    get<Mipmap>(resource.res.mipmap.hMipmappedArray);
  } else {
    VALID(resource.resType <= CU_RESOURCE_TYPE_PITCH2D &&
          region_holding(resource.res.linear.devPtr));
  }
  auto& view = make<View>(&context);
  view.resource = resource;
  return view;
}

void cuTexObjectCreate(CUtexObject* handle, const CUDA_RESOURCE_DESC* resource,
                       const CUDA_TEXTURE_DESC* texture, const CUDA_RESOURCE_VIEW_DESC* given) {
  VALID(handle && texture);
  View& view = make_view(at(resource));
  view.texture = *texture;
  *handle = view.handle;
  if (given) view.view = *given;
}

void cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject handle) {
  at(resource) = get<View>(handle).resource;
}

void cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* texture, CUtexObject handle) {
  at(texture) = get<View>(handle).texture;
}

void cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* view, CUtexObject handle) {
  at(view) = get<View>(handle).view;
}

void cuTexObjectDestroy(CUtexObject handle) { destroy(get<View>(handle).handle); }

void cuSurfObjectCreate(CUsurfObject* handle, const CUDA_RESOURCE_DESC* resource) {
  VALID(handle && at(resource).resType == CU_RESOURCE_TYPE_ARRAY);
  *handle = make_view(*resource).handle;
}

void cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject handle) {
  api::cuTexObjectGetResourceDesc(resource, handle);
}

void cuSurfObjectDestroy(CUsurfObject handle) { api::cuTexObjectDestroy(handle); }

}  // namespace host::api
