// Builds OpenCL programs, so that the driver's compiler prints its listings. Nothing is launched.
//
// usage: build_programs [SOURCE_FILE OPTIONS LISTING_FILE]...
//
// The library is opened by hand, so that the cross compiler needs neither its headers nor a copy to link with.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { PROGRAM_BUILD_LOG = 0x1183 };
static const uint64_t ALL_DEVICES = 0xFFFFFFFF;

static void require(int holds, const char *what) {
    if (!holds) {
        printf("%s\n", what);
        exit(1);
    }
}

static char *read_file(const char *path) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t capacity = 0;
    require(file && getdelim(&text, &capacity, 0, file) > 0, "cannot read a source file");
    fclose(file);
    return text;
}

int main(int count, char **arguments) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    require(library != NULL, "cannot open libOpenCL.so.1");
    int (*get_platforms)(unsigned, void **, unsigned *) = dlsym(library, "clGetPlatformIDs");
    int (*get_devices)(void *, uint64_t, unsigned, void **, unsigned *) = dlsym(library, "clGetDeviceIDs");
    void *(*create_context)(void *, unsigned, void **, void *, void *, int *) = dlsym(library, "clCreateContext");
    void *(*create_program)(void *, unsigned, char **, size_t *, int *) = dlsym(library, "clCreateProgramWithSource");
    int (*build)(void *, unsigned, void **, const char *, void *, void *) = dlsym(library, "clBuildProgram");
    int (*get_build_info)(void *, void *, unsigned, size_t, void *, size_t *) = dlsym(library, "clGetProgramBuildInfo");

    void *platform, *device;
    require(!get_platforms(1, &platform, NULL) && !get_devices(platform, ALL_DEVICES, 1, &device, NULL), "no device");
    void *context = create_context(NULL, 1, &device, NULL, NULL, NULL);
    require(context != NULL, "cannot create a context");

    for (int i = 1; i + 2 < count; i += 3) {
        char *source = read_file(arguments[i]);
        require(freopen(arguments[i + 2], "w", stderr) != NULL, "cannot write a listing");
        // Unbuffered, a listing takes a system call for every few characters.
        setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
        void *program = create_program(context, 1, &source, NULL, NULL);
        if (build(program, 1, &device, arguments[i + 1], NULL, NULL)) {
            static char log[1 << 20] = "a build failed with no log";
            get_build_info(program, device, PROGRAM_BUILD_LOG, sizeof log, log, NULL);
            require(0, log);
        }
        fflush(stderr);
        free(source);
    }
}
