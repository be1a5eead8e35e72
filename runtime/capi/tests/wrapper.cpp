// bamako.hpp, with exceptions and without. It takes the paths of edges.onnx and of format-1.plan.
#include <algorithm>
#include <array>
#include <bamako.hpp>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string_view>

#include <sys/wait.h>
#include <unistd.h>
#if __cplusplus >= 202002L
#include <span>
#endif

#define REQUIRE(...) require(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

namespace {

using namespace bamako;
using Floats = std::vector<float>;

static_assert(!std::is_copy_constructible_v<Network> && std::is_nothrow_move_constructible_v<Network>);
static_assert(sizeof(Network) == sizeof(BamakoNetwork *));
static_assert(!std::is_constructible_v<Span<float>, const Floats &> && !std::is_constructible_v<Span<int>, Floats &>);

// An image of two by two pixels and its edges, and a frame whose right half is that image.
const Floats IMAGE = {1, 0, 0, 0}, EDGES = {0, 2, 0, 1};
const std::uint8_t FRAME[8] = {9, 9, 1, 0, 9, 9, 0, 0};
const BamakoTensorInfo IMAGE_INFO = tensor_info(BAMAKO_DATA_TYPE_F32, {1, 1, 2, 2});

void require(bool truth, const char *text, int line) {
    if (truth) return;
    std::fprintf(stderr, "wrapper.cpp:%d: %s\nthe last error: %s\n", line, text, bamako_last_error());
    std::exit(1);
}

template <typename T> bool fails(const Result<T> &result, BamakoStatus status, std::string_view words) {
    return !result && result.status() == status && std::string_view(result.message()).find(words) != words.npos;
}

std::string contents(const char *file) {
    std::ostringstream bytes;
    bytes << std::ifstream(file, std::ios::binary).rdbuf();
    return bytes.str();
}

Model open_edges(const char *file, bool edges_are_state = false) {
    const BamakoInputShape size = {"image", IMAGE_INFO.shape, IMAGE_INFO.rank};
    const BamakoStatePair pair = {"edges", "image"};
    const char *both[] = {"gradient", "edges"};
    auto import = options<BamakoImportOptions>();
    import.shapes = &size, import.shape_count = 1;
    if (edges_are_state) import.state = &pair, import.state_count = 1, import.outputs = both, import.output_count = 2;
    return Model::open(std::filesystem::path(file), import).value();
}

void values_are_typed_and_ports_have_names(Network &network) {
    REQUIRE(network.inputs()->size() == 1 && std::string(network.outputs()->at(0).name) == "edges");
    REQUIRE(elements(network.input("image")->info) == 4 && network.output(0)->bytes == 16);

    std::array<float, 4> edges{};
    REQUIRE(network.write_input(0, IMAGE) && network.run() && network.read_output(std::string("edges"), edges));
    REQUIRE(Floats(edges.begin(), edges.end()) == EDGES);
    REQUIRE(network.read_output<std::byte>(0)->size() == 16);
    REQUIRE(network.write_input("image", Span(EDGES.data(), 4)) && network.run());
    REQUIRE(*network.read_output<float>("edges") == Floats{5, 0, 4, 0});
#if __cplusplus >= 202002L
    REQUIRE(network.write_input(0, std::as_bytes(std::span(IMAGE))) && network.run());
    REQUIRE(network.read_output(0, std::span(edges)) && std::ranges::equal(edges, EDGES));
#endif

    const std::int32_t as_many_bytes[4] = {};
    REQUIRE(fails(network.write_input(0, as_many_bytes), BAMAKO_STATUS_INVALID_ARGUMENT, "type"));
    REQUIRE(fails(network.read_output<double>(0), BAMAKO_STATUS_INVALID_ARGUMENT, "type"));
    REQUIRE(fails(network.write_input(0, Floats(3)), BAMAKO_STATUS_INVALID_ARGUMENT, "16"));
    REQUIRE(fails(network.write_input("photo", IMAGE), BAMAKO_STATUS_NOT_FOUND, "photo"));
    REQUIRE(fails(network.read_output<float>(1), BAMAKO_STATUS_NOT_FOUND, "1"));
    REQUIRE(network.set_seed(1) && network.run());
}

void jobs_and_bound_tensors(const Queue &queue, Network &network) {
    Tensor image = Tensor::create(queue, IMAGE_INFO).value(), edges = Tensor::create(queue, IMAGE_INFO).value();
    Job job = Job::create(queue).value();
    REQUIRE(job.wait().status() == BAMAKO_STATUS_BAD_STATE);
    REQUIRE(image.write(IMAGE) && network.bind_input("image", image) && network.submit(job));
    REQUIRE(job.wait(BAMAKO_JOB_POINT_INPUTS_RELEASED) && job.wait_for(std::chrono::hours(1)) && *job.poll());
    Floats read(4);
    REQUIRE(job.read_output(0, read) && read == EDGES && *job.read_output<float>(0) == EDGES);
    REQUIRE(close(*job.descriptor()) == 0);

    REQUIRE(network.bind_output(0, edges) && network.run() && *edges.read<float>() == EDGES);
    float first[2];
    REQUIRE(edges.view(tensor_info(BAMAKO_DATA_TYPE_F32, {2}))->read(first) && Floats(first, first + 2) == Floats{0, 2});
    REQUIRE(network.bind_input(0, Tensor()) && network.bind_output(0, Tensor()) && queue.finish());
}

void sizes_change_between_runs(const Queue &queue, const char *file) {
    const BamakoDimension bounds[] = {{"height", 4}, {"width", 4}};
    auto import = options<BamakoImportOptions>();
    import.bounds = bounds, import.bound_count = 2;
    Network network = Model::parse(contents(file), import)->compile(queue).value();
    REQUIRE(network.set_input_shape("image", {1, 1, 2, 2}) && network.write_input(0, IMAGE) && network.run());
    const BamakoTensorInfo present = *network.output_shape(0);
    REQUIRE(shape(present)[3] == 2 && *network.read_output<float>(0) == EDGES);
    REQUIRE(fails(network.set_dimension("width", 5), BAMAKO_STATUS_INVALID_ARGUMENT, "width"));
}

void each_stream_has_its_state(const Queue &queue, const char *file) {
    Network network = open_edges(file, true).compile(queue).value();
    Stream other = network.new_stream().value();
    REQUIRE(network.states()->size() == 1 && network.write_state("image", IMAGE) && network.run());
    REQUIRE(network.swap_stream(other) && *network.read_state<float>(0) == Floats(4));
    REQUIRE(network.swap_stream(other) && *network.read_state<float>(0) == EDGES);
    REQUIRE(network.reset_state() && *network.read_state<float>(0) == Floats(4));
}

void frames_go_to_plans_and_to_models(const Queue &queue, const char *file, const char *plan) {
    auto frame = options<BamakoFrame>();
    frame.format = BAMAKO_PIXEL_FORMAT_GREY, frame.width = 4, frame.height = 2;
    Model model = open_edges(file);
    REQUIRE(model.read_frames(0, frame) && !model.find_boxes());
    Result<Network> networks[] = {model.compile(queue), Network::load_file(queue, plan),
                                  Network::load(queue, contents(plan))};
    for (Result<Network> &network : networks) {
        REQUIRE(network->set_crop(0, {2, 0, 2, 2}) && network->framing(0)->crop.x == 2);
        REQUIRE(network->write_input(0, FRAME) && network->run() && *network->read_output<float>(0) == EDGES);
    }
    // The right half of that frame, as a frame of its own.
    Network &camera = *networks[0];
    REQUIRE(camera.set_frame(0, {2, 2, {4}, {2}}) && camera.framing(0)->crop.x == 0);
    REQUIRE(camera.run() && *camera.read_output<float>(0) == EDGES);
}

void a_function_shows_in_the_profile(Queue &queue) {
    auto add = options<BamakoOperator>();
    add.name = "add";
    const BamakoOperand operands[] = {{IMAGE_INFO, nullptr, 0}, {IMAGE_INFO, nullptr, 0}};
    Function function = Function::create(queue, add, operands, IMAGE_INFO).value();
    Tensor term = Tensor::create(queue, IMAGE_INFO).value(), sum = Tensor::create(queue, IMAGE_INFO).value();
    REQUIRE(queue.clear_profile() && term.write(EDGES) && function.run({term.get(), term.get()}, sum));
    REQUIRE(*sum.read<float>() == Floats{0, 4, 0, 2});
    REQUIRE(queue.profile()->find("over 1 layers") != std::string::npos);
}

void an_object_is_destroyed_once_by_its_last_owner(const Queue &queue) {
    alignas(4096) static std::byte page[4096];
    int releases = 0;
    auto count = [](void *counter, void *) { ++*static_cast<int *>(counter); };
    {
        Tensor first = Tensor::import_host(queue, IMAGE_INFO, page, count, &releases).value();
        Tensor second = std::move(first);
        REQUIRE(!first && first.info().status() == BAMAKO_STATUS_INVALID_ARGUMENT);
        first = Tensor(second.release());
        REQUIRE(releases == 0 && first.info());
    }
    REQUIRE(releases == 1);
    REQUIRE(!Tensor::import_dma_buf(queue, IMAGE_INFO, -1, sizeof page));
    REQUIRE(!Tensor::create(queue, tensor_info(BAMAKO_DATA_TYPE_U8, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1})));
}

void an_error_keeps_its_message_and_ends_an_unchecked_call() {
    auto no_driver = options<BamakoContextOptions>();
    no_driver.library = "absent.so";
    const Result<Context> context = Context::create(no_driver);
    REQUIRE(fails(Model::open("absent.onnx"), BAMAKO_STATUS_IO, "absent.onnx"));
    REQUIRE(fails(context, BAMAKO_STATUS_NO_DEVICE, "absent.so"));
#ifdef __cpp_exceptions
    try {
        context.value();
        REQUIRE(false);
    } catch (const Error &error) {
        REQUIRE(error.status() == BAMAKO_STATUS_NO_DEVICE && std::string(error.what()) == context.message());
    }
#else
    if (fork() == 0) {
        close(STDERR_FILENO);
        context.value();
        _exit(0);
    }
    int ending = 0;
    REQUIRE(wait(&ending) > 0 && WIFSIGNALED(ending) && WTERMSIG(ending) == SIGABRT);
#endif
}

}  // namespace

int main(int count, char **arguments) {
    REQUIRE(count == 3);
    an_error_keeps_its_message_and_ends_an_unchecked_call();

    Context context = Context::create().value();
    REQUIRE(!context.device_name()->empty());
    auto profiled = options<BamakoQueueOptions>();
    profiled.profile_events = 100;
    Queue queue = Queue::create(context, profiled).value();
    Network network = open_edges(arguments[1]).compile(queue).value();

    values_are_typed_and_ports_have_names(network);
    jobs_and_bound_tensors(queue, network);
    sizes_change_between_runs(queue, arguments[1]);
    each_stream_has_its_state(queue, arguments[1]);
    frames_go_to_plans_and_to_models(queue, arguments[1], arguments[2]);
    a_function_shows_in_the_profile(queue);
    an_object_is_destroyed_once_by_its_last_owner(queue);
}
