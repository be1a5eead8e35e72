/* The folder has a model with the signatures `prefill` and `decode`, which have 256 KiB of weights in common. */
#include "check.h"

enum { WEIGHT_BYTES = 256 << 10 };
static int copies;

static void *lend(void *unused, size_t bytes) {
    copies += bytes >= WEIGHT_BYTES && bytes < 2 * WEIGHT_BYTES;
    return (void)unused, new_pages((bytes + 65535) / 65536 * 65536);
}

static void take_back(void *unused, void *pages) { (void)unused, free(pages); }

int main(int count, char **arguments) {
    BamakoContextOptions options = {.struct_size = sizeof options, .allocate = lend, .release = take_back};
    BamakoImportOptions import = {.struct_size = sizeof import, .signature = "encode"};
    BamakoCompileOptions compile = {.struct_size = sizeof compile, .share_weights = true};
    const char *names[] = {"prefill", "decode"};
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoModel *model;
    BamakoNetwork *networks[2];
    char file[4096];
    REQUIRE(count == 4);
    snprintf(file, sizeof file, "%s/two.tflite", arguments[3]);
    OK(bamako_context_create(&options, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    EXPECT(INVALID_ARGUMENT, bamako_model_open(file, &import, &model));
    for (size_t i = 0; i < COUNT(names); i++) {
        size_t index;
        import.signature = names[i];
        OK(bamako_model_open(file, &import, &model));
        OK(bamako_model_compile(model, queue, &compile, &networks[i]));
        OK(bamako_network_find_input(networks[i], "in0", &index));
        bamako_model_destroy(model);
    }
    REQUIRE(copies == 1);
    bamako_network_destroy(networks[0]), bamako_network_destroy(networks[1]);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
