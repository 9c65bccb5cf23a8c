// Vulkan fills a buffer, OpenCL draws an image from it, and Vulkan reads that image, all in the same memory.
// Where the device shares semaphores, they order the three steps, and the host waits only at the end.
// Build with: cc examples/vulkan_sharing.c -lOpenCL -lvulkan -o vulkan_sharing
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { WIDTH = 100, HEIGHT = 60, PIXELS = WIDTH * HEIGHT, BYTES = 4 * PIXELS, SEED = 7000, MAX_DEVICES = 16 };

static const char *SOURCE = "kernel void draw(global const uint *seeds, write_only image2d_t picture) {\n"
                            "  int x = get_global_id(0), y = get_global_id(1), i = y * get_global_size(0) + x;\n"
                            "  write_imageui(picture, (int2)(x, y), (uint4)(seeds[i] + i));\n"
                            "}\n";

// Both interfaces call success 0.
#define CHECK(call) check(call, #call)
static void check(int status, const char *step) {
  if (status != 0) {
    fprintf(stderr, "%s failed with error %d\n", step, status);
    exit(1);
  }
}

#define CL(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))
#define VK(name) ((PFN_##name)vkGetDeviceProcAddr(vulkan, #name))

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static VkPhysicalDevice physical;
static VkDevice vulkan;
static uint32_t family;

// Opens the first OpenCL device. Says whether it shares semaphores.
static int open_opencl(void) {
  cl_int status;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "creating a context");
  static char extensions[1 << 14];
  CHECK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
  return strstr(extensions, "cl_khr_external_semaphore_opaque_fd") != NULL;
}

// Opens the same device in Vulkan.
static void open_vulkan(int shares_semaphores) {
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo about = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance instance;
  CHECK(vkCreateInstance(&about, NULL, &instance));
  cl_uchar uuid[CL_UUID_SIZE_KHR];
  CHECK(clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof uuid, uuid, NULL));
  VkPhysicalDevice all[MAX_DEVICES];
  uint32_t count = MAX_DEVICES;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, all));
  for (uint32_t i = 0; i < count && !physical; i++) {
    VkPhysicalDeviceIDProperties ids = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &ids};
    vkGetPhysicalDeviceProperties2(all[i], &properties);
    if (memcmp(ids.deviceUUID, uuid, sizeof uuid) == 0) physical = all[i];
  }
  check(!physical, "finding the device in Vulkan");

  const char *extensions[] = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
                                   .queueCount = 1, .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue, .enabledExtensionCount = shares_semaphores ? 2 : 1,
                             .ppEnabledExtensionNames = extensions};
  CHECK(vkCreateDevice(physical, &info, NULL, &vulkan));
}

// Exportable memory of the device, or else memory that the host reads.
static VkDeviceMemory allocate(VkMemoryRequirements needs, int is_shared) {
  VkMemoryPropertyFlags wanted = is_shared ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
                                           : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties kinds;
  vkGetPhysicalDeviceMemoryProperties(physical, &kinds);
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) || (kinds.memoryTypes[type].propertyFlags & wanted) != wanted)
    check(++type == kinds.memoryTypeCount, "finding a type of memory");
  VkExportMemoryAllocateInfo export = {.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                       .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .pNext = is_shared ? &export : NULL,
                               .allocationSize = needs.size, .memoryTypeIndex = type};
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(vulkan, &info, NULL, &memory));
  return memory;
}

static int descriptor_of(VkDeviceMemory memory) {
  VkMemoryGetFdInfoKHR info = {.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, .memory = memory,
                               .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  int descriptor;
  CHECK(VK(vkGetMemoryFdKHR)(vulkan, &info, &descriptor));
  return descriptor;
}

static VkBuffer make_buffer(int is_shared, VkDeviceMemory *memory) {
  VkExternalMemoryBufferCreateInfo external = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                               .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .pNext = is_shared ? &external : NULL,
                             .size = BYTES, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkBuffer buffer;
  VkMemoryRequirements needs;
  CHECK(vkCreateBuffer(vulkan, &info, NULL, &buffer));
  vkGetBufferMemoryRequirements(vulkan, buffer, &needs);
  *memory = allocate(needs, is_shared);
  CHECK(vkBindBufferMemory(vulkan, buffer, *memory, 0));
  return buffer;
}

static cl_mem share_buffer(VkBuffer *buffer) {
  VkDeviceMemory memory;
  *buffer = make_buffer(1, &memory);
  cl_mem_properties properties[] = {CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, descriptor_of(memory), 0};
  cl_int status;
  cl_mem imported = clCreateBufferWithProperties(context, properties, CL_MEM_READ_ONLY, BYTES, NULL, &status);
  check(status, "importing the buffer");
  return imported;
}

// A shared image has linear tiling, and OpenCL is told its row pitch.
static cl_mem share_image(VkImage *image) {
  VkExternalMemoryImageCreateInfo external = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
                                              .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .pNext = &external,
                            .imageType = VK_IMAGE_TYPE_2D, .format = VK_FORMAT_R32_UINT, .extent = {WIDTH, HEIGHT, 1},
                            .mipLevels = 1, .arrayLayers = 1, .samples = VK_SAMPLE_COUNT_1_BIT,
                            .tiling = VK_IMAGE_TILING_LINEAR, .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
  VkMemoryRequirements needs;
  VkSubresourceLayout layout;
  CHECK(vkCreateImage(vulkan, &info, NULL, image));
  vkGetImageMemoryRequirements(vulkan, *image, &needs);
  VkDeviceMemory memory = allocate(needs, 1);
  CHECK(vkBindImageMemory(vulkan, *image, memory, 0));
  vkGetImageSubresourceLayout(vulkan, *image, &(VkImageSubresource){.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT}, &layout);

  cl_mem_properties properties[] = {CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, descriptor_of(memory), 0};
  cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT,
                         .image_row_pitch = layout.rowPitch};
  cl_int status;
  cl_mem imported = clCreateImageWithProperties(context, properties, CL_MEM_WRITE_ONLY, &format, &shape, NULL, &status);
  check(status, "importing the image");
  return imported;
}

static cl_semaphore_khr share_semaphore(VkSemaphore *semaphore) {
  VkExportSemaphoreCreateInfo export = {.sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
                                        .handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
  VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &export};
  CHECK(vkCreateSemaphore(vulkan, &info, NULL, semaphore));
  VkSemaphoreGetFdInfoKHR wanted = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, .semaphore = *semaphore,
                                    .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
  int descriptor;
  CHECK(VK(vkGetSemaphoreFdKHR)(vulkan, &wanted, &descriptor));
  cl_semaphore_properties_khr properties[] = {CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR,
                                              CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, descriptor, 0};
  cl_int status;
  cl_semaphore_khr imported = CL(clCreateSemaphoreWithPropertiesKHR)(context, properties, &status);
  check(status, "importing a semaphore");
  return imported;
}

static VkCommandBuffer begin_commands(void) {
  VkCommandPoolCreateInfo about = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
  VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkCommandBuffer commands;
  CHECK(vkCreateCommandPool(vulkan, &about, NULL, &info.commandPool));
  CHECK(vkAllocateCommandBuffers(vulkan, &info, &commands));
  CHECK(vkBeginCommandBuffer(commands, &begin));
  return commands;
}

// Passes the buffer and the image from one queue family to another, of which one stands for OpenCL.
static void pass(VkCommandBuffer commands, VkBuffer buffer, VkImage image, uint32_t from, uint32_t to) {
  VkBufferMemoryBarrier of_buffer = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .srcQueueFamilyIndex = from, .dstQueueFamilyIndex = to, .buffer = buffer, .size = VK_WHOLE_SIZE};
  VkImageMemoryBarrier of_image = {
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT,
      .oldLayout = from == family ? VK_IMAGE_LAYOUT_UNDEFINED : VK_IMAGE_LAYOUT_GENERAL,
      .newLayout = VK_IMAGE_LAYOUT_GENERAL, .srcQueueFamilyIndex = from, .dstQueueFamilyIndex = to, .image = image,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  vkCmdPipelineBarrier(commands, all, all, 0, 0, NULL, 1, &of_buffer, 1, &of_image);
}

// Without a semaphore to signal, the host waits for the commands.
static void submit(VkCommandBuffer commands, VkSemaphore wait, VkSemaphore signal) {
  VkQueue queue;
  vkGetDeviceQueue(vulkan, family, 0, &queue);
  CHECK(vkEndCommandBuffer(commands));
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands,
                       .waitSemaphoreCount = wait != VK_NULL_HANDLE, .pWaitSemaphores = &wait,
                       .pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
                       .signalSemaphoreCount = signal != VK_NULL_HANDLE, .pSignalSemaphores = &signal};
  CHECK(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
  if (!signal) CHECK(vkQueueWaitIdle(queue));
}

static void draw(cl_mem shared[2], cl_semaphore_khr wait, cl_semaphore_khr signal) {
  cl_int status;
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  check(status, "creating a queue");
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
  CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "draw", NULL);
  for (int i = 0; i < 2; i++) CHECK(clSetKernelArg(kernel, i, sizeof(cl_mem), &shared[i]));

  if (wait) CHECK(CL(clEnqueueWaitSemaphoresKHR)(queue, 1, &wait, NULL, 0, NULL, NULL));
  CHECK(CL(clEnqueueAcquireExternalMemObjectsKHR)(queue, 2, shared, 0, NULL, NULL));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){WIDTH, HEIGHT}, NULL, 0, NULL, NULL));
  CHECK(CL(clEnqueueReleaseExternalMemObjectsKHR)(queue, 2, shared, 0, NULL, NULL));
  CHECK(signal ? CL(clEnqueueSignalSemaphoresKHR)(queue, 1, &signal, NULL, 0, NULL, NULL) : clFinish(queue));
}

int main(void) {
  int shares_semaphores = open_opencl();
  open_vulkan(shares_semaphores);
  VkBuffer seeds;
  VkImage picture;
  cl_mem shared[] = {share_buffer(&seeds), share_image(&picture)};
  VkSemaphore filled = VK_NULL_HANDLE, drawn = VK_NULL_HANDLE;
  cl_semaphore_khr cl_filled = shares_semaphores ? share_semaphore(&filled) : NULL;
  cl_semaphore_khr cl_drawn = shares_semaphores ? share_semaphore(&drawn) : NULL;

  VkCommandBuffer before = begin_commands();
  vkCmdFillBuffer(before, seeds, 0, BYTES, SEED);
  pass(before, seeds, picture, family, VK_QUEUE_FAMILY_EXTERNAL);
  submit(before, VK_NULL_HANDLE, filled);

  draw(shared, cl_filled, cl_drawn);

  VkDeviceMemory on_host;
  VkBuffer result = make_buffer(0, &on_host);
  VkCommandBuffer after = begin_commands();
  pass(after, seeds, picture, VK_QUEUE_FAMILY_EXTERNAL, family);
  VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {WIDTH, HEIGHT, 1}};
  vkCmdCopyImageToBuffer(after, picture, VK_IMAGE_LAYOUT_GENERAL, result, 1, &whole);
  VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(after, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
  submit(after, drawn, VK_NULL_HANDLE);

  uint32_t *pixels;
  CHECK(vkMapMemory(vulkan, on_host, 0, BYTES, 0, (void **)&pixels));
  for (uint32_t i = 0; i < PIXELS; i++) check(pixels[i] != SEED + i, "comparing the pixels");
  printf("%d pixels are right, ordered by %s\n", PIXELS, shares_semaphores ? "semaphores" : "the host");
  return 0;
}
