/* What the C tests share. Each takes the paths of edges.onnx, of format-1.plan and of an empty folder. */
#define _POSIX_C_SOURCE 200809L
#include <bamako.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUIRE(truth) require(truth, #truth, __FILE__, __LINE__)
#define EXPECT(status, call) expect(BAMAKO_STATUS_##status, call, #call, __FILE__, __LINE__)
#define OK(call) expect(BAMAKO_STATUS_OK, call, #call, __FILE__, __LINE__)
#define SAME(left, right) REQUIRE(sizeof(left) == sizeof(right) && memcmp(left, right, sizeof(left)) == 0)
#define SAYS(words) REQUIRE(strstr(bamako_last_error(), words) != NULL)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void require(bool truth, const char *text, const char *file, int line) {
    if (!truth) {
        fprintf(stderr, "%s:%d: %s\nthe last error: %s\n", file, line, text, bamako_last_error());
        exit(1);
    }
}

static inline void expect(BamakoStatus wanted, BamakoStatus status, const char *call, const char *file, int line) {
    if (status != wanted) fprintf(stderr, "the status is %d, and not %d\n", status, wanted);
    require(status == wanted, call, file, line);
}

/* The plan's frame and crop, and the edges that it finds there. */
static const uint8_t FRAME[8] = {9, 9, 1, 0, 9, 9, 0, 0};
static const BamakoRect CROP = {2, 0, 2, 2};
static const float EDGES[4] = {0, 2, 0, 1};

static inline BamakoTensorInfo row(uint32_t data_type, size_t length) {
    return (BamakoTensorInfo){.data_type = data_type, .rank = 1, .shape = {length}};
}

static inline BamakoTensorInfo image(size_t batch, size_t height, size_t width, size_t channels) {
    return (BamakoTensorInfo){.data_type = BAMAKO_DATA_TYPE_F32, .rank = 4, .shape = {batch, height, width, channels}};
}

static inline BamakoOperator named(const char *name) {
    return (BamakoOperator){.struct_size = sizeof(BamakoOperator), .name = name};
}

static inline BamakoFrame grey_frames(void) {
    return (BamakoFrame){.struct_size = sizeof(BamakoFrame), .format = BAMAKO_PIXEL_FORMAT_GREY, .width = 4, .height = 2};
}

/* The model that the plan was made from, before it reads frames. */
static inline BamakoModel *open_edges(const char *file) {
    BamakoOperand input = {.info = image(1, 1, 2, 2)};
    BamakoImportOptions options = {.struct_size = sizeof options, .inputs = &input, .input_count = 1};
    BamakoModel *model;
    OK(bamako_model_open(file, &options, &model));
    return model;
}

static inline void require_edges(const BamakoNetwork *network) {
    float edges[4];
    OK(bamako_network_write_input(network, 0, FRAME, sizeof FRAME));
    OK(bamako_network_set_crop(network, 0, CROP));
    OK(bamako_network_run(network));
    OK(bamako_network_read_output(network, 0, edges, sizeof edges));
    SAME(edges, EDGES);
}

static inline size_t read_file(const char *name, char *data, size_t room) {
    FILE *file = fopen(name, "rb");
    REQUIRE(file != NULL);
    size_t bytes = fread(data, 1, room, file);
    REQUIRE(bytes < room && fclose(file) == 0);
    return bytes;
}

static inline void *new_pages(size_t bytes) {
    void *pages = NULL;
    REQUIRE(posix_memalign(&pages, (size_t)sysconf(_SC_PAGESIZE), bytes) == 0);
    return pages;
}
