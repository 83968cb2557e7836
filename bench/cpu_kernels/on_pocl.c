#include "jobs.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_mem buffers[BUFFER_COUNT];

static void must(cl_int status, const char *what)
{
    if (status != CL_SUCCESS)
        bench_fail("%s gave OpenCL error %d", what, status);
}

void runtime_compile(const char *source)
{
    cl_int status;
    if (program)
        clReleaseProgram(program);
    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    must(status, "reading the source");
    must(clBuildProgram(program, 0, NULL, "", NULL, NULL), "compiling");
}

void runtime_write(buffer_role to, const void *from)
{
    must(clEnqueueWriteBuffer(queue, buffers[to], CL_TRUE, 0, BUFFER_BYTES, from, 0, NULL, NULL),
         "writing");
}

void runtime_read(void *to, buffer_role from)
{
    must(clEnqueueReadBuffer(queue, buffers[from], CL_TRUE, 0, BUFFER_BYTES, to, 0, NULL, NULL),
         "reading");
}

void runtime_launch(const launch *shape, int times)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, shape->kernel, &status);
    must(status, shape->kernel);
    for (cl_uint i = 0; i < BUFFER_COUNT; i++)
        must(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "passing a buffer");
    must(clSetKernelArg(kernel, BUFFER_COUNT, sizeof shape->n, &shape->n), "passing n");
    const size_t local[] = {shape->block[0], shape->block[1]};
    const size_t global[] = {shape->grid[0] * local[0], shape->grid[1] * local[1]};
    while (times--)
        must(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL),
             "launching");
    must(clFinish(queue), "running");
    clReleaseKernel(kernel);
}

static cl_device_id find_pocl(char *version, size_t size)
{
    cl_platform_id platforms[16];
    cl_device_id device;
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; i++)
        if (clGetPlatformInfo(platforms[i], CL_PLATFORM_VERSION, size, version, NULL) ==
                CL_SUCCESS &&
            strcasestr(version, "pocl") &&
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
            return device;
    bench_absent("PoCL is not installed");
}

int main(int argc, char **argv)
{
    char version[512];
    cl_device_id device = find_pocl(version, sizeof version);
    version[strcspn(version, ",")] = '\0';
    cl_int status;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    must(status, "making a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    must(status, "making a queue");
    for (int i = 0; i < BUFFER_COUNT; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL, &status);
        must(status, "allocating");
    }
    serve_jobs(version, argc > 1 ? argv[1] : NULL);
}
