//! The fake driver, through bare OpenCL calls: tests that lean on it must be able to fail.

#![cfg(target_pointer_width = "64")]

use std::ffi::CStr;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::Mutex;
use std::time::Duration;

use bamako_board_tests::fake::{Action, Device, Fake, Settings};
use libloading::Library;

const SOURCE: &CStr = c"kernel void add(global int *x, int step) { x[get_global_id(0)] += step; }";

/// Calls a function. Every argument fits a register, and a status is the low half of the result.
macro_rules! cl {
    ($app:expr, $name:ident($($argument:expr),*)) => {{
        let arguments = [$($argument as usize),*];
        $app.call($app.symbol(stringify!($name)), &arguments)
    }};
}

struct App {
    library: Library,
    device: usize,
    context: usize,
    queue: usize,
}

impl App {
    fn new(fake: &Fake) -> Self {
        // SAFETY: the library is ours.
        let library = unsafe { Library::new(fake.path()) }.unwrap();
        let (mut app, mut platform) = (Self { library, device: 0, context: 0, queue: 0 }, 0usize);
        cl!(app, clGetPlatformIDs(1, &raw mut platform, 0));
        cl!(app, clGetDeviceIDs(platform, 4, 1, &raw mut app.device, 0));
        app.context = cl!(app, clCreateContext(0, 1, &raw const app.device));
        app.queue = cl!(app, clCreateCommandQueue(app.context, app.device, 2));
        app
    }

    fn symbol(&self, name: &str) -> usize {
        // SAFETY: only the address is taken.
        *unsafe { self.library.get(name.as_bytes()) }.unwrap()
    }

    /// Arguments that are left out are 0.
    fn call(&self, function: usize, arguments: &[usize]) -> usize {
        type U = usize;
        let [a, b, c, d, e, f, g, h, i] = std::array::from_fn(|index| *arguments.get(index).unwrap_or(&0));
        // SAFETY: Linux's 64-bit calling conventions ignore spare arguments, and the tests pass valid pointers.
        unsafe {
            std::mem::transmute::<U, extern "C" fn(U, U, U, U, U, U, U, U, U) -> U>(function)(a, b, c, d, e, f, g, h, i)
        }
    }

    fn program(&self, source: &CStr) -> usize {
        let source = source.as_ptr();
        let program = cl!(self, clCreateProgramWithSource(self.context, 1, &raw const source));
        assert_eq!(cl!(self, clBuildProgram(program)) as i32, 0);
        program
    }

    fn kernel(&self, buffer: usize) -> usize {
        let (program, step) = (self.program(SOURCE), 3);
        let kernel = cl!(self, clCreateKernel(program, c"add".as_ptr()));
        cl!(self, clReleaseProgram(program));
        cl!(self, clSetKernelArg(kernel, 0, size_of::<usize>(), &raw const buffer));
        cl!(self, clSetKernelArg(kernel, 1, 4, &raw const step));
        kernel
    }

    fn buffer(&self) -> usize {
        cl!(self, clCreateBuffer(self.context, 1, 1024))
    }

    fn launch(&self, kernel: usize, global: usize, local: usize) -> Result<usize, i32> {
        let mut event = 0usize;
        let range = (&raw const global, &raw const local);
        match cl!(self, clEnqueueNDRangeKernel(self.queue, kernel, 1, 0, range.0, range.1, 0, 0, &raw mut event)) as i32
        {
            0 => Ok(event),
            code => Err(code),
        }
    }

    fn status(&self, event: usize) -> i32 {
        let mut status = 9;
        cl!(self, clGetEventInfo(event, 0x11D3, 4, &raw mut status));
        status
    }

    fn binary(&self, program: usize) -> Vec<u8> {
        let mut size = 0usize;
        cl!(self, clGetProgramInfo(program, 0x1165, size_of::<usize>(), &raw mut size));
        let mut binary = vec![0; size];
        let address = binary.as_mut_ptr();
        cl!(self, clGetProgramInfo(program, 0x1166, size_of::<usize>(), &raw const address));
        binary
    }

    fn load(&self, binary: &[u8]) -> usize {
        let (size, address) = (binary.len(), binary.as_ptr());
        cl!(
            self,
            clCreateProgramWithBinary(self.context, 1, &raw const self.device, &raw const size, &raw const address)
        )
    }
}

#[test]
fn a_forwarded_kernel_runs_and_objects_are_counted() {
    let (fake, other) = (Fake::forwarding(Device::g610()), Fake::dry(Device::bare()));
    let app = App::new(&fake);
    let buffer = app.buffer();
    let kernel = app.kernel(buffer);
    let event = app.launch(kernel, 4, 2).unwrap();
    let mut values = [9i32; 5];
    cl!(app, clEnqueueReadBuffer(app.queue, buffer, 1, 0, 20, values.as_mut_ptr()));
    assert_eq!(values, [3, 3, 3, 3, 0]);
    assert_eq!((fake.stats().live.buffers, fake.stats().live.events), (1, 1));
    assert!(other.stats().calls.is_empty());

    cl!(app, clReleaseEvent(event));
    cl!(app, clReleaseKernel(kernel));
    cl!(app, clReleaseMemObject(buffer));
    cl!(app, clReleaseCommandQueue(app.queue));
    cl!(app, clReleaseContext(app.context));
    fake.assert_no_leaks();
    assert_eq!(cl!(app, clReleaseMemObject(buffer)) as i32, -38);
    assert_eq!(fake.take_violations().len(), 1);
}

#[test]
fn a_kernel_writes_through_an_imported_file() {
    let fake = Fake::forwarding(Device::g610());
    let (app, mut file) = (App::new(&fake), tempfile::NamedTempFile::new().unwrap());
    file.write_all(&[0; 16]).unwrap();
    let (descriptor, properties) = (file.as_raw_fd(), [0x40B2usize, 0x40B4, 0]);
    let import = cl!(app, clGetExtensionFunctionAddressForPlatform(0, c"clImportMemoryARM".as_ptr()));
    let import = |size| app.call(import, &[app.context, 1, properties.as_ptr() as _, &raw const descriptor as _, size]);
    assert_eq!(import(17), 0);
    app.launch(app.kernel(import(16)), 4, 4).unwrap();
    assert_eq!(std::fs::read(file.path()).unwrap(), 3i32.to_ne_bytes().repeat(4));
}

#[test]
fn only_a_binary_read_after_the_kernel_saves_a_compile() {
    let fake = Fake::dry(Device::g610());
    let app = App::new(&fake);
    let program = app.program(SOURCE);
    let early = app.binary(program);
    cl!(app, clCreateKernel(program, c"add".as_ptr()));
    let late = app.binary(program);
    for (binary, compiles) in [(&late, 1), (&early, 2)] {
        let program = app.load(binary);
        cl!(app, clBuildProgram(program));
        assert_ne!(cl!(app, clCreateKernel(program, c"add".as_ptr())), 0);
        assert_eq!(fake.stats().compiles, compiles);
    }
    assert_eq!(app.load(&late[..late.len() - 1]), 0);
    assert_eq!(fake.take_violations(), ["a damaged binary reached the driver"]);
}

#[test]
fn launches_complete_once_flushed_and_take_their_scripted_time() {
    let fake = Fake::dry(Device::bare());
    fake.kernel_time("add", Duration::from_millis(50));
    let app = App::new(&fake);
    let kernel = app.kernel(app.buffer());
    let [.., event] = [(); 3].map(|()| app.launch(kernel, 4, 4).unwrap());
    assert_eq!(app.status(event), 3);
    fake.stall();
    cl!(app, clFlush(app.queue));
    assert_eq!(app.status(event), 2);
    fake.heal();
    assert_eq!(app.status(event), 0);

    let [start, end] = [0x1282, 0x1283].map(|query| {
        let mut time = 0u64;
        cl!(app, clGetEventProfilingInfo(event, query, 8, &raw mut time));
        time
    });
    assert_eq!(end - start, 50_000_000);
    app.launch(kernel, 4, 4).unwrap();
    assert_eq!(fake.stats().most_in_flight, 3);
}

#[test]
fn work_groups_are_checked() {
    let fake = Fake::dry(Device::bare());
    fake.change(|settings| settings.kernel_group_limit = Some(64));
    let app = App::new(&fake);
    let kernel = app.kernel(app.buffer());
    assert!(app.launch(kernel, 256, 64).is_ok());
    assert_eq!([app.launch(kernel, 256, 128), app.launch(kernel, 127, 64)], [Err(-5), Err(-54)]);
    assert_eq!(fake.take_violations().len(), 2);
}

#[test]
fn a_chosen_call_fails_or_hangs() {
    let fake = Fake::dry(Device::bare());
    let app = App::new(&fake);
    fake.fail_nth(1, -4);
    assert_eq!([(); 3].map(|()| app.buffer() == 0), [false, true, false]);

    fake.inject(Some("clFinish"), 0..1, Action::Hang);
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| cl!(app, clFinish(app.queue)) as i32);
        while fake.stats().count("clFinish") == 0 {
            std::thread::yield_now();
        }
        assert!(!waiter.is_finished());
        fake.heal();
        assert_eq!(waiter.join().unwrap(), 0);
    });
}

#[test]
fn symbols_can_be_missing() {
    let has = |fake: &Fake, name: &str| {
        // SAFETY: the library is ours, and the symbol is not used.
        unsafe { Library::new(fake.path()).unwrap().get::<usize>(name.as_bytes()).is_ok() }
    };
    let (empty, old) = (Fake::without_symbols(), Fake::lacking(&["clSVM"], Settings::default()));
    assert!(!has(&empty, "clGetPlatformIDs") && !has(&empty, "clFinish"));
    assert!(has(&old, "clGetPlatformIDs") && !has(&old, "clSVMAlloc"));
}

#[test]
fn svm_runs_arm_s_dot_product_and_must_outlive_its_launch() {
    let fake = Fake::forwarding(Device::g610());
    let app = App::new(&fake);
    let source = c"kernel void k(global int *x) { *x = arm_dot_acc((char4)(-1, 2, 3, 4), (char4)(100), 5); }";
    let kernel = cl!(app, clCreateKernel(app.program(source), c"k".as_ptr()));
    let memory = cl!(app, clSVMAlloc(app.context, 1, 4));
    cl!(app, clSetKernelArgSVMPointer(kernel, 0, memory));
    app.launch(kernel, 1, 1).unwrap();
    cl!(app, clEnqueueSVMMap(app.queue, 1, 1, memory, 4));
    // SAFETY: the allocation is mapped.
    assert_eq!(unsafe { *(memory as *const i32) }, 805);
    assert!(app.launch(kernel, 1, 1).is_err());
    cl!(app, clEnqueueSVMUnmap(app.queue, memory));
    app.launch(kernel, 1, 1).unwrap();
    cl!(app, clSVMFree(app.context, memory));
    assert_eq!(cl!(app, clSVMAlloc(app.context, 1 | 1 << 10, 4)), 0, "the G610 has no fine-grained SVM");
    assert_eq!(fake.take_violations().len(), 3);
}

#[test]
fn printed_text_and_queue_priorities_need_their_extensions() {
    static PRINTED: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    extern "C" fn print(text: *const u8, length: usize, _complete: usize, _user_data: usize) {
        // SAFETY: the driver passes a slice.
        PRINTED.lock().unwrap().extend(unsafe { std::slice::from_raw_parts(text, length) });
    }
    let (printf, priority) = ([0x40B0, print as *const () as usize, 0], [0x1096u64, 4, 0]);

    let mali = Fake::dry(Device::g610());
    mali.change(|settings| settings.printed = Some("hello".into()));
    let mut app = App::new(&mali);
    app.context = cl!(app, clCreateContext(printf.as_ptr(), 1, &raw const app.device));
    app.queue = cl!(app, clCreateCommandQueueWithProperties(app.context, app.device, priority.as_ptr()));
    app.launch(app.kernel(app.buffer()), 4, 4).unwrap();
    assert_eq!((PRINTED.lock().unwrap().as_slice(), mali.stats().priorities), (&b"hello"[..], vec![4]));

    let bare = Fake::dry(Device::bare());
    let app = App::new(&bare);
    assert_eq!(cl!(app, clCreateContext(printf.as_ptr(), 1, &raw const app.device)), 0);
    assert_eq!(cl!(app, clCreateCommandQueueWithProperties(app.context, app.device, priority.as_ptr())), 0);
    assert_eq!(bare.take_violations().len(), 2);
}
