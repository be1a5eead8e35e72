/* Detection and crops. The folder holds `detector.onnx`, whose raw head always finds one box of class 1 in the middle of
 * its 8x8 image, and `mean.onnx`, which gives the mean of a grey 2x2 image. */
#include "check.h"

static BamakoModel *open_model(const char *folder, const char *name) {
    char path[4096];
    BamakoModel *model;
    snprintf(path, sizeof path, "%s/%s.onnx", folder, name);
    OK(bamako_model_open(path, NULL, &model));
    return model;
}

int main(int count, char **arguments) {
    REQUIRE(count == 4);
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoNetwork *detector, *classifier;
    BamakoModel *first = open_model(arguments[3], "detector"), *second = open_model(arguments[3], "mean");
    BamakoFrame frame = {.struct_size = sizeof frame, .format = BAMAKO_PIXEL_FORMAT_GREY, .width = 8, .height = 4};
    BamakoDetector settings = {.struct_size = sizeof settings, .head = 99, .max_boxes = 2};
    OK(bamako_model_read_frames(first, 0, &frame));
    EXPECT(INVALID_ARGUMENT, bamako_model_find_boxes(first, &settings));
    settings.head = BAMAKO_HEAD_AUTOMATIC;
    OK(bamako_model_find_boxes(first, &settings));
    EXPECT(INVALID_ARGUMENT, bamako_model_read_crops(second, 0, &frame, 0, 2));
    OK(bamako_model_read_crops(second, 0, &frame, BAMAKO_REGIONS_DETECTIONS, 2));
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_model_compile(first, queue, NULL, &detector));
    OK(bamako_model_compile(second, queue, NULL, &classifier));

    /* These frames are smaller than the input, and each pixel is its own offset. */
    BamakoFrameGeometry smaller = {.width = 4, .height = 4, .pitches = {6}, .offsets = {1}};
    uint8_t pixels[32];
    for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = (uint8_t)i;
    const float wanted_rows[12] = {1, 1, 3, 3, 0.75f, 1}, wanted_means[2] = {11.5f, 0};
    float rows[12], means[2];
    OK(bamako_network_set_frame(detector, 0, &smaller));
    OK(bamako_network_set_frame(classifier, 0, &smaller));
    OK(bamako_network_write_input(detector, 0, pixels, sizeof pixels));
    OK(bamako_network_run(detector));
    OK(bamako_network_read_output(detector, 0, rows, sizeof rows));
    SAME(rows, wanted_rows);
    OK(bamako_network_write_input(classifier, 0, pixels, sizeof pixels));
    OK(bamako_network_write_input(classifier, 1, rows, sizeof rows));
    OK(bamako_network_run(classifier));
    OK(bamako_network_read_output(classifier, 0, means, sizeof means));
    SAME(means, wanted_means);

    smaller.height = 6;
    EXPECT(INVALID_ARGUMENT, bamako_network_set_frame(detector, 0, &smaller));
    SAYS("32 bytes");
    bamako_network_destroy(detector), bamako_network_destroy(classifier);
    bamako_model_destroy(first), bamako_model_destroy(second);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
