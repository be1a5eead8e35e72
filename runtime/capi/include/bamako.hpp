// Bamako for C++17 and later: owning types and spans over the C API. docs/cpp.md is its manual.
//
// - A method is the function of bamako.h that has its name, such as bamako_network_run for Network::run. That header
//   explains each one, and its rules on threads and on the order of destruction hold here too.
// - Whatever can fail returns a Result. Only Result::value throws, and where exceptions are off it aborts instead.
// - Options are the C structs, which bamako::options starts. get() gives the handle for any other C function.

#ifndef BAMAKO_HPP
#define BAMAKO_HPP

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "bamako.h"

namespace bamako {

// Why a call failed. what() is the message.
class Error : public std::runtime_error {
public:
    Error(BamakoStatus status, const std::string &message) : std::runtime_error(message), status_(status) {}
    BamakoStatus status() const noexcept { return status_; }

private:
    BamakoStatus status_;
};

template <typename T = void> class Result;

// Success, or an Error.
template <> class [[nodiscard]] Result<void> {
public:
    Result() = default;
    Result(Error failure) : error_(std::move(failure)) {}

    bool ok() const noexcept { return !error_; }
    explicit operator bool() const noexcept { return ok(); }
    BamakoStatus status() const noexcept { return error_ ? error_->status() : BAMAKO_STATUS_OK; }
    // It is empty after a success.
    const char *message() const noexcept { return error_ ? error_->what() : ""; }
    // There must be one. Return it to pass the failure on as a Result of another type.
    const Error &error() const { return error_.value(); }

    // Throws the Error, if there is one. Where exceptions are off, it prints the message and aborts.
    void value() const {
        if (ok()) return;
#ifdef __cpp_exceptions
        throw *error_;
#else
        std::fprintf(stderr, "bamako: %s\n", message());
        std::abort();
#endif
    }

private:
    std::optional<Error> error_{};
};

// A value, or an Error.
template <typename T> class [[nodiscard]] Result {
public:
    Result(T success) : value_(std::move(success)) {}
    Result(Error failure) : outcome_(std::move(failure)) {}

    bool ok() const noexcept { return outcome_.ok(); }
    explicit operator bool() const noexcept { return ok(); }
    BamakoStatus status() const noexcept { return outcome_.status(); }
    const char *message() const noexcept { return outcome_.message(); }
    const Error &error() const { return outcome_.error(); }

    // Each of these fails as Result<void>::value does.
    T &value() & { return outcome_.value(), *value_; }
    const T &value() const & { return outcome_.value(), *value_; }
    T value() && { return std::move(value()); }
    T &operator*() & { return value(); }
    const T &operator*() const & { return value(); }
    T operator*() && { return std::move(value()); }
    T *operator->() { return &value(); }
    const T *operator->() const { return &value(); }

private:
    Result<> outcome_{};
    std::optional<T> value_{};
};

// The Result of any C function.
inline Result<> check(BamakoStatus status) {
    if (status == BAMAKO_STATUS_OK) return {};
    return Error(status, bamako_last_error());
}

// A struct that has a `struct_size`, with every field at its default.
template <typename Options> Options options() noexcept {
    Options defaults{};
    defaults.struct_size = sizeof defaults;
    return defaults;
}

// Values that lie side by side, and that something else owns: those of an array, a std::vector or a std::span.
template <typename T> class Span {
public:
    constexpr Span() noexcept = default;
    constexpr Span(T *first, std::size_t count) noexcept : data_(first), size_(count) {}
    template <typename Range, typename Element = std::remove_pointer_t<decltype(std::data(std::declval<Range &>()))>,
              typename = std::enable_if_t<std::is_convertible_v<Element (*)[], T (*)[]>>>
    constexpr Span(Range &&range) noexcept : Span(std::data(range), std::size(range)) {}

    constexpr T *data() const noexcept { return data_; }
    constexpr std::size_t size() const noexcept { return size_; }
    constexpr std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
    constexpr T *begin() const noexcept { return data_; }
    constexpr T *end() const noexcept { return data_ + size_; }
    constexpr T &operator[](std::size_t index) const noexcept { return data_[index]; }

private:
    T *data_ = nullptr;
    std::size_t size_ = 0;
};

template <typename Range> Span(Range &&) -> Span<std::remove_pointer_t<decltype(std::data(std::declval<Range &>()))>>;

// A tensor's extents, the outermost first. They lie in `info`.
inline Span<const std::size_t> shape(const BamakoTensorInfo &info) noexcept { return {info.shape, info.rank}; }
void shape(const BamakoTensorInfo &&) = delete;

// The number of a tensor's values.
inline std::size_t elements(const BamakoTensorInfo &info) noexcept {
    std::size_t count = 1;
    for (std::size_t extent : shape(info)) count *= extent;
    return count;
}

// Describes a tensor in row-major order. Too many axes are an error of the call that is given it.
inline BamakoTensorInfo tensor_info(BamakoDataType type, std::initializer_list<std::size_t> extents) noexcept {
    BamakoTensorInfo info{};
    info.data_type = static_cast<std::uint32_t>(type);
    for (std::size_t extent : extents) {
        if (info.rank < std::size(info.shape)) info.shape[info.rank++] = extent;
    }
    return info;
}

// What follows in this namespace may change in any release.
namespace detail {

// A parameter that takes a C string, a std::string or a std::filesystem::path.
struct Text {
    Text(const char *letters) noexcept : c_str(letters) {}
    template <typename String, typename = decltype(std::declval<const String &>().c_str())>
    Text(const String &string) noexcept : c_str(string.c_str()) {}
    const char *c_str;
};

// A parameter that takes a port's number or its name.
struct Key {
    template <typename Index, std::enable_if_t<std::is_integral_v<Index>, bool> = true>
    Key(Index number) noexcept : index(static_cast<std::size_t>(number)) {}
    Key(const char *text) noexcept : is_name(true), name(text) {}
    Key(const std::string &text) noexcept : Key(text.c_str()) {}
    std::size_t index = 0;
    bool is_name = false;
    const char *name = nullptr;
};

// Calls a C function whose last parameter gets a `Raw`, and makes a `T` of that.
template <typename T, typename Raw = T, typename Function, typename... Arguments>
Result<T> fetch(Function function, Arguments... arguments) {
    Raw raw{};
    if (Result<> called = check(function(arguments..., &raw)); !called) return called.error();
    return T(raw);
}

// The size of a value of this type, if a `T` can stand for it, and otherwise 0. A std::byte is a part of any.
template <typename T> constexpr std::size_t size_if_held(std::uint32_t type) noexcept {
    constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;
    constexpr bool is_signed = is_integer && std::is_signed_v<T>, is_unsigned = is_integer && !is_signed;
    auto sized = [](std::size_t size, bool is_kind) -> std::size_t {
        return std::is_same_v<T, std::byte> || (is_kind && sizeof(T) == size) ? size : 0;
    };
    switch (type) {
    case BAMAKO_DATA_TYPE_F32: return sized(4, std::is_same_v<T, float>);
    // The compiler's or a library's own type for halves, or their bits.
    case BAMAKO_DATA_TYPE_F16: return sized(2, !is_signed);
    case BAMAKO_DATA_TYPE_BOOL: return sized(1, std::is_same_v<T, bool> || is_unsigned);
    case BAMAKO_DATA_TYPE_I8: return sized(1, is_signed);
    case BAMAKO_DATA_TYPE_I16: return sized(2, is_signed);
    case BAMAKO_DATA_TYPE_I32: return sized(4, is_signed);
    case BAMAKO_DATA_TYPE_I64: return sized(8, is_signed);
    case BAMAKO_DATA_TYPE_U8: return sized(1, is_unsigned);
    case BAMAKO_DATA_TYPE_U16: return sized(2, is_unsigned);
    case BAMAKO_DATA_TYPE_U32: return sized(4, is_unsigned);
    case BAMAKO_DATA_TYPE_U64: return sized(8, is_unsigned);
    default: return 0;
    }
}

// Calls a C function that ends in a pointer and a size, if the values have the tensor's type. C sees only bytes.
template <typename T, typename Function, typename... Arguments>
Result<> copy(const Result<BamakoTensorInfo> &info, Span<T> values, Function function, Arguments... arguments) {
    static_assert(std::is_trivially_copyable_v<T>, "a tensor's values are numbers or std::byte");
    if (!info) return info.error();
    if (size_if_held<std::remove_const_t<T>>(info->data_type) == 0) {
        return Error(BAMAKO_STATUS_INVALID_ARGUMENT,
                     "the values are not of the tensor's type, which is BamakoDataType " +
                         std::to_string(info->data_type));
    }
    return check(function(arguments..., values.data(), values.size_bytes()));
}

// The same into a new vector.
template <typename T, typename Function, typename... Arguments>
Result<std::vector<T>> to_vector(const Result<BamakoTensorInfo> &info, Function function, Arguments... arguments) {
    static_assert(!std::is_same_v<T, bool>, "std::vector<bool> packs its values; ask for std::uint8_t");
    std::vector<T> values(info ? elements(*info) * size_if_held<T>(info->data_type) / sizeof(T) : 0);
    if (Result<> copied = copy(info, Span<T>(values), function, arguments...); !copied) return copied.error();
    return values;
}

// Owns an object of the C API. It can be moved but not copied, and each method of an empty one fails.
template <typename Raw, void (*destroy)(Raw *)> class Owner {
public:
    Owner() noexcept = default;
    explicit Owner(Raw *handle) noexcept : handle_(handle) {}

    Raw *get() const noexcept { return handle_.get(); }
    // Leaves it to the caller to destroy the object.
    [[nodiscard]] Raw *release() noexcept { return handle_.release(); }
    explicit operator bool() const noexcept { return get() != nullptr; }

private:
    struct Destroy {
        void operator()(Raw *handle) const noexcept { destroy(handle); }
    };
    std::unique_ptr<Raw, Destroy> handle_{};
};

}  // namespace detail

// One device, with the programs built for it.
class Context : public detail::Owner<BamakoContext, bamako_context_destroy> {
public:
    using Owner::Owner;

    static Result<Context> create(const BamakoContextOptions &settings = options<BamakoContextOptions>()) {
        return detail::fetch<Context, BamakoContext *>(bamako_context_create, &settings);
    }
    Result<std::string> device_name() const {
        return detail::fetch<std::string, const char *>(bamako_context_device_name, get());
    }
};

// An in-order queue, on which tensors, functions and networks are made and run.
class Queue : public detail::Owner<BamakoQueue, bamako_queue_destroy> {
public:
    using Owner::Owner;

    static Result<Queue> create(const Context &context,
                                const BamakoQueueOptions &settings = options<BamakoQueueOptions>()) {
        return detail::fetch<Queue, BamakoQueue *>(bamako_queue_create, context.get(), &settings);
    }
    Result<> finish() const { return check(bamako_queue_finish(get())); }
    Result<std::string> profile(BamakoProfileFormat format = BAMAKO_PROFILE_FORMAT_TABLE) const {
        std::string text;
        auto receive = [](void *into, const char *given) noexcept { *static_cast<std::string *>(into) = given; };
        Result<> made = check(bamako_queue_profile(get(), static_cast<std::uint32_t>(format), receive, &text));
        if (!made) return made.error();
        return text;
    }
    Result<> clear_profile() { return check(bamako_queue_clear_profile(get())); }
};

// A strided array that the device can reach.
class Tensor : public detail::Owner<BamakoTensor, bamako_tensor_destroy> {
public:
    using Owner::Owner;

    static Result<Tensor> create(const Queue &queue, const BamakoTensorInfo &description) {
        return detail::fetch<Tensor, BamakoTensor *>(bamako_tensor_create, queue.get(), &description);
    }
    static Result<Tensor> import_host(const Queue &queue, const BamakoTensorInfo &description, Span<std::byte> pages,
                                      BamakoReleaseCallback released = nullptr, void *user_data = nullptr) {
        return detail::fetch<Tensor, BamakoTensor *>(bamako_tensor_import_host, queue.get(), &description, pages.data(),
                                                     pages.size(), released, user_data);
    }
    static Result<Tensor> import_dma_buf(const Queue &queue, const BamakoTensorInfo &description, int descriptor,
                                         std::size_t bytes, bool driver_syncs_caches = false) {
        return detail::fetch<Tensor, BamakoTensor *>(bamako_tensor_import_dma_buf, queue.get(), &description,
                                                     descriptor, bytes, driver_syncs_caches);
    }
    Result<Tensor> view(const BamakoTensorInfo &part) const {
        return detail::fetch<Tensor, BamakoTensor *>(bamako_tensor_view, get(), &part);
    }
    Result<BamakoTensorInfo> info() const { return detail::fetch<BamakoTensorInfo>(bamako_tensor_info, get()); }

    template <typename Range> Result<> write(const Range &values) {
        return detail::copy(info(), Span(values), bamako_tensor_write, get());
    }
    template <typename Range> Result<> read(Range &&values) const {
        return detail::copy(info(), Span(values), bamako_tensor_read, get());
    }
    template <typename T> Result<std::vector<T>> read() const {
        return detail::to_vector<T>(info(), bamako_tensor_read, get());
    }
};

// An operator that is configured once and run many times.
class Function : public detail::Owner<BamakoFunction, bamako_function_destroy> {
public:
    using Owner::Owner;

    static Result<Function> create(const Queue &queue, const BamakoOperator &op, Span<const BamakoOperand> inputs,
                                   const BamakoTensorInfo &output) {
        return detail::fetch<Function, BamakoFunction *>(bamako_function_create, queue.get(), &op, inputs.data(),
                                                         inputs.size(), &output);
    }
    // Takes the handles of the inputs, as in `run({a.get(), b.get()}, sum)`.
    Result<> run(std::initializer_list<BamakoTensor *> inputs, Tensor &output) {
        return check(bamako_function_run(get(), inputs.begin(), inputs.size(), output.get()));
    }
};

// Holds one submitted run and its own copy of the outputs. Make one for each run in flight, and reuse them.
class Job : public detail::Owner<BamakoJob, bamako_job_destroy> {
public:
    using Owner::Owner;

    static Result<Job> create(const Queue &queue) {
        return detail::fetch<Job, BamakoJob *>(bamako_job_create, queue.get());
    }
    // The Result itself says only whether asking worked. The answer is its value.
    Result<bool> poll(BamakoJobPoint point = BAMAKO_JOB_POINT_DONE) const {
        return detail::fetch<bool>(bamako_job_poll, get(), static_cast<std::uint32_t>(point));
    }
    Result<> wait(BamakoJobPoint point = BAMAKO_JOB_POINT_DONE) const {
        return check(bamako_job_wait(get(), static_cast<std::uint32_t>(point), -1));
    }
    // A time that has passed already is no wait at all.
    Result<> wait_for(std::chrono::milliseconds timeout, BamakoJobPoint point = BAMAKO_JOB_POINT_DONE) const {
        std::int64_t milliseconds = timeout.count() < 0 ? 0 : timeout.count();
        return check(bamako_job_wait(get(), static_cast<std::uint32_t>(point), milliseconds));
    }
    // You close it.
    Result<int> descriptor(BamakoJobPoint point = BAMAKO_JOB_POINT_DONE) const {
        return detail::fetch<int>(bamako_job_descriptor, get(), static_cast<std::uint32_t>(point));
    }

    Result<BamakoTensorInfo> output_shape(std::size_t index) const {
        return detail::fetch<BamakoTensorInfo>(bamako_job_output_shape, get(), index);
    }
    template <typename Range> Result<> read_output(std::size_t index, Range &&values) const {
        return detail::copy(output_shape(index), Span(values), bamako_job_read_output, get(), index);
    }
    template <typename T> Result<std::vector<T>> read_output(std::size_t index) const {
        return detail::to_vector<T>(output_shape(index), bamako_job_read_output, get(), index);
    }
};

// The whole state of one stream of a network, while it is put aside. Network::new_stream makes one.
class Stream : public detail::Owner<BamakoStream, bamako_stream_destroy> {
public:
    using Owner::Owner;
};

// A loaded plan. A `key` is the number or the name of an input, an output or a state tensor.
class Network : public detail::Owner<BamakoNetwork, bamako_network_destroy> {
public:
    using Owner::Owner;

    // A plan holds code, so it must come from a source that you trust.
    static Result<Network> load_file(const Queue &queue, detail::Text file,
                                     const BamakoLoadOptions &settings = options<BamakoLoadOptions>()) {
        return detail::fetch<Network, BamakoNetwork *>(bamako_network_load_file, queue.get(), file.c_str, &settings);
    }
    template <typename Bytes>
    static Result<Network> load(const Queue &queue, const Bytes &plan,
                                const BamakoLoadOptions &settings = options<BamakoLoadOptions>()) {
        return detail::fetch<Network, BamakoNetwork *>(bamako_network_load, queue.get(), std::data(plan),
                                                       Span(plan).size_bytes(), &settings);
    }

    Result<std::vector<BamakoPort>> inputs() const { return ports(bamako_network_input_count, bamako_network_input); }
    Result<std::vector<BamakoPort>> outputs() const {
        return ports(bamako_network_output_count, bamako_network_output);
    }
    Result<std::vector<BamakoPort>> states() const { return ports(bamako_network_state_count, bamako_network_state); }
    Result<BamakoPort> input(detail::Key key) const {
        return describe<BamakoPort>(bamako_network_input, find_input(key));
    }
    Result<BamakoPort> output(detail::Key key) const {
        return describe<BamakoPort>(bamako_network_output, find_output(key));
    }
    Result<std::size_t> find_input(detail::Key key) const { return find(bamako_network_find_input, key); }
    Result<std::size_t> find_output(detail::Key key) const { return find(bamako_network_find_output, key); }
    Result<std::size_t> find_state(detail::Key key) const { return find(bamako_network_find_state, key); }

    template <typename Range> Result<> write_input(detail::Key key, const Range &values) {
        return copy(find_input(key), bamako_network_input_shape, Span(values), bamako_network_write_input);
    }
    Result<> run() { return check(bamako_network_run(get())); }
    Result<> submit(Job &job) { return check(bamako_network_submit(get(), job.get())); }
    template <typename Range> Result<> read_output(detail::Key key, Range &&values) const {
        return copy(find_output(key), bamako_network_output_shape, Span(values), bamako_network_read_output);
    }
    template <typename T> Result<std::vector<T>> read_output(detail::Key key) const {
        return to_vector<T>(find_output(key), bamako_network_output_shape, bamako_network_read_output);
    }

    // An empty Tensor undoes the binding.
    Result<> bind_input(detail::Key key, const Tensor &tensor) {
        return change(bamako_network_bind_input, find_input(key), tensor.get());
    }
    Result<> bind_output(detail::Key key, const Tensor &tensor) {
        return change(bamako_network_bind_output, find_output(key), tensor.get());
    }
    Result<> set_crop(detail::Key key, BamakoRect crop) {
        return change(bamako_network_set_crop, find_input(key), crop);
    }
    Result<> set_frame(detail::Key key, const BamakoFrameGeometry &frame) {
        return change(bamako_network_set_frame, find_input(key), &frame);
    }
    Result<BamakoFraming> framing(detail::Key key) const {
        return describe<BamakoFraming>(bamako_network_framing, find_input(key));
    }
    Result<> set_seed(std::uint64_t seed) { return check(bamako_network_set_seed(get(), seed)); }

    Result<> set_dimension(detail::Text name, std::size_t size) {
        return check(bamako_network_set_dimension(get(), name.c_str, size));
    }
    Result<> set_input_shape(detail::Key key, Span<const std::size_t> extents) {
        return change(bamako_network_set_input_shape, find_input(key), extents.data(), extents.size());
    }
    Result<> set_input_shape(detail::Key key, std::initializer_list<std::size_t> extents) {
        return set_input_shape(key, Span(extents));
    }
    Result<BamakoTensorInfo> output_shape(detail::Key key) const {
        return describe<BamakoTensorInfo>(bamako_network_output_shape, find_output(key));
    }

    template <typename Range> Result<> write_state(detail::Key key, const Range &values) {
        return copy(find_state(key), bamako_network_state_shape, Span(values), bamako_network_write_state);
    }
    template <typename T> Result<std::vector<T>> read_state(detail::Key key) const {
        return to_vector<T>(find_state(key), bamako_network_state_shape, bamako_network_read_state);
    }
    Result<> reset_state() { return check(bamako_network_reset_state(get())); }
    // It is bamako_stream_create.
    Result<Stream> new_stream() const { return detail::fetch<Stream, BamakoStream *>(bamako_stream_create, get()); }
    Result<> swap_stream(Stream &stream) { return check(bamako_network_swap_stream(get(), stream.get())); }

private:
    // Each of these calls C functions on a port, unless looking for that has failed.
    using Index = Result<std::size_t>;

    template <typename Find> Index find(Find by_name, detail::Key key) const {
        return key.is_name ? detail::fetch<std::size_t>(by_name, get(), key.name) : Index(key.index);
    }
    template <typename T, typename Describe> Result<T> describe(Describe function, const Index &index) const {
        return index ? detail::fetch<T>(function, get(), *index) : Result<T>(index.error());
    }
    template <typename Change, typename... Arguments>
    Result<> change(Change function, const Index &index, Arguments... arguments) {
        return index ? check(function(get(), *index, arguments...)) : Result<>(index.error());
    }
    template <typename Describe, typename T, typename Copy>
    Result<> copy(const Index &index, Describe shape_of, Span<T> values, Copy function) const {
        if (!index) return index.error();
        return detail::copy(describe<BamakoTensorInfo>(shape_of, index), values, function, get(), *index);
    }
    template <typename T, typename Describe, typename Copy>
    Result<std::vector<T>> to_vector(const Index &index, Describe shape_of, Copy function) const {
        if (!index) return index.error();
        return detail::to_vector<T>(describe<BamakoTensorInfo>(shape_of, index), function, get(), *index);
    }
    template <typename Count, typename Describe>
    Result<std::vector<BamakoPort>> ports(Count count_of, Describe function) const {
        Index count = detail::fetch<std::size_t>(count_of, get());
        if (!count) return count.error();
        std::vector<BamakoPort> all(*count);
        for (std::size_t index = 0; index < all.size(); index++) {
            if (Result<> found = check(function(get(), index, &all[index])); !found) return found.error();
        }
        return all;
    }
};

// An imported model. It needs no device, and is not needed once it is compiled.
class Model : public detail::Owner<BamakoModel, bamako_model_destroy> {
public:
    using Owner::Owner;

    static Result<Model> open(detail::Text file, const BamakoImportOptions &settings = options<BamakoImportOptions>()) {
        return detail::fetch<Model, BamakoModel *>(bamako_model_open, file.c_str, &settings);
    }
    template <typename Bytes>
    static Result<Model> parse(const Bytes &contents,
                               const BamakoImportOptions &settings = options<BamakoImportOptions>()) {
        return detail::fetch<Model, BamakoModel *>(bamako_model_parse, std::data(contents), Span(contents).size_bytes(),
                                                   &settings);
    }

    Result<> read_frames(std::size_t input, const BamakoFrame &frame) {
        return check(bamako_model_read_frames(get(), input, &frame));
    }
    Result<> find_boxes(const BamakoDetector &detector = options<BamakoDetector>()) {
        return check(bamako_model_find_boxes(get(), &detector));
    }
    Result<Network> compile(const Queue &queue,
                            const BamakoCompileOptions &settings = options<BamakoCompileOptions>()) const {
        return detail::fetch<Network, BamakoNetwork *>(bamako_model_compile, get(), queue.get(), &settings);
    }
};

}  // namespace bamako

#endif  // BAMAKO_HPP
