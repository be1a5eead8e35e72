// Builds OpenGL ES compute shaders one after another, and names each on stderr before Mesa prints its statistics.
// usage: build_shaders SHADER...
//
// It is cross-compiled with no sysroot, so it declares the little that it needs of EGL and GL.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EGL_NONE = 0x3038,
    EGL_CONTEXT_CLIENT_VERSION = 0x3098,
    EGL_PLATFORM_SURFACELESS_MESA = 0x31dd,
    GL_RENDERER = 0x1f01,
    GL_LINK_STATUS = 0x8b82,
    GL_COMPUTE_SHADER = 0x91b9,
};

static void *(*address_of)(const char *);

// Calls the function `name`, which returns `result` and takes `parameters`.
#define CALL(result, name, parameters, ...) ((result(*) parameters)address_of(#name))(__VA_ARGS__)

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "error: %s\n", what);
        exit(1);
    }
}

static void make_context(void) {
    void *egl = dlopen("libEGL.so.1", RTLD_NOW);
    require(egl != NULL, "there is no libEGL.so.1");
    address_of = dlsym(egl, "eglGetProcAddress");
    void *display = CALL(void *, eglGetPlatformDisplayEXT, (int, void *, int *), EGL_PLATFORM_SURFACELESS_MESA, 0, 0);
    require(CALL(int, eglInitialize, (void *, int *, int *), display, 0, 0), "EGL has no surfaceless display");
    int version[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
    void *context = CALL(void *, eglCreateContext, (void *, void *, void *, int *), display, 0, 0, version);
    require(context && CALL(int, eglMakeCurrent, (void *, void *, void *, void *), display, 0, 0, context),
            "EGL gives no context");
    fprintf(stderr, "renderer: %s\n", CALL(char *, glGetString, (int), GL_RENDERER));
}

static void build(const char *path) {
    char *source = NULL, log[4096];
    size_t room = 0;
    FILE *file = fopen(path, "r");
    require(file && getdelim(&source, &room, '\0', file) > 0, path);
    fclose(file);

    fprintf(stderr, "building: %s\n", path);
    int program = CALL(int, glCreateShaderProgramv, (int, int, char **), GL_COMPUTE_SHADER, 1, &source), is_linked = 0;
    CALL(void, glGetProgramiv, (int, int, int *), program, GL_LINK_STATUS, &is_linked);
    CALL(void, glGetProgramInfoLog, (int, int, int *, char *), program, sizeof log, 0, log);
    if (!is_linked) {
        fprintf(stderr, "not linked: %s\n", log);
    }
    CALL(void, glDeleteProgram, (int), program);
    free(source);
}

int main(int count, char **paths) {
    make_context();
    for (int index = 1; index < count; ++index) {
        build(paths[index]);
    }
    return 0;
}
