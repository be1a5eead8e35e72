//! An application with a GL context of its own.

use bamako::kernels::Unary;
use bamako_board_tests::networks;
use bamako_gles::{Buffer, Context, ContextOptions, Error, Tensor};
use glow::HasContext;
use khronos_egl as egl;

use crate::{compile_and_check, floats, function, vector};

const SHADER: &str = "#version 310 es
layout(local_size_x = 4) in;
layout(std430, binding = 1) buffer Values { float values[]; };
void main() { values[gl_LocalInvocationID.x] += float(gl_LocalInvocationID.x); }";

/// It has a program in use, which adds 0, 1, 2 and 3 to the floats of a buffer that it has bound.
struct Application {
    egl: egl::DynamicInstance<egl::EGL1_4>,
    context: egl::Context,
    gl: glow::Context,
    buffer: glow::Buffer,
}

impl Application {
    fn start() -> Self {
        // SAFETY: these are EGL's and GL's calls as their standards have them, on the context that is made current here.
        unsafe {
            let egl = egl::DynamicInstance::<egl::EGL1_4>::load_required().unwrap();
            // A headless context stays current, which gives away its display.
            let finder = Context::new().unwrap();
            finder.scheduler().sync().unwrap();
            let display = egl.get_current_display().unwrap();
            let wanted = [egl::RENDERABLE_TYPE, egl::OPENGL_ES3_BIT, egl::SURFACE_TYPE, 0, egl::NONE];
            let config = egl.choose_first_config(display, &wanted).unwrap().unwrap();
            let context =
                egl.create_context(display, config, None, &[egl::CONTEXT_CLIENT_VERSION, 3, egl::NONE]).unwrap();
            egl.make_current(display, None, None, Some(context)).unwrap();
            let gl = glow::Context::from_loader_function(|name| {
                egl.get_proc_address(name).map_or(std::ptr::null(), |it| it as _)
            });

            let program = gl.create_program().unwrap();
            attach(&gl, program, glow::COMPUTE_SHADER, SHADER);
            gl.link_program(program);
            gl.use_program(Some(program));
            let [buffer, other] = [(); 2].map(|()| gl.create_buffer().unwrap());
            for name in [buffer, other] {
                gl.bind_buffer(glow::COPY_WRITE_BUFFER, Some(name));
                gl.buffer_data_u8_slice(glow::COPY_WRITE_BUFFER, &[0; 1024], glow::DYNAMIC_COPY);
            }
            gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, 1, Some(buffer));
            gl.bind_buffer_range(glow::SHADER_STORAGE_BUFFER, 2, Some(other), 256, 64);
            Self { egl, context, gl, buffer }
        }
    }

    fn add(&self) {
        // SAFETY: its context is current, with its program and its buffer bound.
        unsafe { self.gl.dispatch_compute(1, 1, 1) }
    }

    /// GL then takes no other program.
    fn begin_transform_feedback(&self) {
        let stages = [
            (glow::VERTEX_SHADER, "#version 310 es\nvoid main() { gl_Position = vec4(1); }"),
            (glow::FRAGMENT_SHADER, "#version 310 es\nvoid main() {}"),
        ];
        // SAFETY: its context is current, and the buffer is its own.
        unsafe {
            let (gl, program) = (&self.gl, self.gl.create_program().unwrap());
            stages.into_iter().for_each(|(stage, source)| attach(gl, program, stage, source));
            gl.transform_feedback_varyings(program, &["gl_Position"], glow::INTERLEAVED_ATTRIBS);
            gl.link_program(program);
            gl.use_program(Some(program));
            gl.bind_buffer_base(glow::TRANSFORM_FEEDBACK_BUFFER, 0, Some(self.buffer));
            gl.begin_transform_feedback(glow::POINTS);
        }
    }

    /// The current context, GL's error, the program, and every binding that a compute shader or a copy can use.
    fn state(&self) -> (bool, Vec<i32>) {
        let plain = [
            glow::CURRENT_PROGRAM,
            glow::SHADER_STORAGE_BUFFER_BINDING,
            glow::UNIFORM_BUFFER_BINDING,
            glow::COPY_READ_BUFFER_BINDING,
            glow::COPY_WRITE_BUFFER_BINDING,
        ];
        let ranges =
            [glow::SHADER_STORAGE_BUFFER_BINDING, glow::SHADER_STORAGE_BUFFER_START, glow::SHADER_STORAGE_BUFFER_SIZE];
        // SAFETY: each of these has a single value.
        let values = unsafe {
            let indexed = (0..8).flat_map(|index| ranges.map(|name| self.gl.get_parameter_indexed_i32(name, index)));
            indexed
                .chain(plain.map(|name| self.gl.get_parameter_i32(name)))
                .chain([self.gl.get_error() as i32])
                .collect()
        };
        (self.egl.get_current_context() == Some(self.context), values)
    }
}

fn attach(gl: &glow::Context, program: glow::Program, stage: u32, source: &str) {
    // SAFETY: the program's context is current.
    unsafe {
        let shader = gl.create_shader(stage).unwrap();
        gl.shader_source(shader, source);
        gl.compile_shader(shader);
        gl.attach_shader(program, shader);
    }
}

fn borrow() -> Result<Context, Error> {
    // SAFETY: an `Application` never destroys its context, nor lets it leave the thread.
    unsafe { Context::borrow_current(&ContextOptions::default()) }
}

#[test]
fn the_applications_state_is_left_as_it_was() {
    let application = Application::start();
    let before = application.state();
    for context in [borrow().unwrap(), Context::new().unwrap()] {
        assert_eq!(application.state(), before);
        compile_and_check(&context, &networks::small().unwrap());
        assert_eq!(application.state(), before);
        let buffer = Buffer::new(&context, 16).unwrap();
        let _mapping = buffer.map().unwrap();
        assert_eq!(application.state(), before);
    }
    assert_eq!(application.state(), before);
    assert!(matches!(borrow().unwrap().release(), Err(Error::InUse(_))));
}

#[test]
fn an_imported_buffer_passes_between_the_applications_shaders_and_ours() {
    let application = Application::start();
    let context = borrow().unwrap();
    // SAFETY: the application keeps the buffer as it is, and has no buffer 999.
    let [buffer, missing] = [application.buffer.0.get(), 999].map(|name| unsafe { Buffer::import(&context, name) });
    assert!(missing.unwrap_err().to_string().contains("no buffer 999"));
    let x = Tensor::in_buffer(&buffer.unwrap(), vector(4)).unwrap();

    x.write(&[10f32; 4]).unwrap();
    application.add();
    function(&context, Unary::Neg, 4).enqueue(&[&x], &x).unwrap();
    application.add();
    assert_eq!((x.buffer().bytes(), floats(&x)), (1024, vec![-10., -10., -10., -10.]));
    drop((x, context));
    // SAFETY: its context is current.
    assert!(unsafe { application.gl.is_buffer(application.buffer) });
}

#[test]
fn a_thread_without_a_context_has_none_to_lend() {
    assert!(borrow().unwrap_err().to_string().contains("this thread has no current context"));
}

#[test]
fn a_context_that_the_application_has_released_stays_so() {
    let application = Application::start();
    let tensor = Tensor::new(&borrow().unwrap(), vector(4)).unwrap();
    application.egl.make_current(application.egl.get_current_display().unwrap(), None, None, None).unwrap();
    tensor.write(&[1f32; 4]).unwrap();
    assert_eq!(floats(&tensor), [1.0; 4]);
    drop(tensor);
    assert_eq!(application.egl.get_current_context(), None);
}

#[test]
fn a_dispatch_that_gl_refuses_is_an_error() {
    let application = Application::start();
    let context = borrow().unwrap();
    let (x, mut negate) = (Tensor::new(&context, vector(4)).unwrap(), function(&context, Unary::Neg, 4));
    application.begin_transform_feedback();
    let before = application.state();
    assert!(negate.enqueue(&[&x], &x).unwrap_err().to_string().contains("GL_INVALID_OPERATION"));
    assert_eq!(application.state(), before);
}
