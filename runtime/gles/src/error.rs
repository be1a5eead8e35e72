use bamako::{
    Api,
    core::{PlanError, TensorError},
};

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No display gave a context; holds what was tried, each with its reason.
    #[error(
        "no OpenGL ES 3.1 device was found. Tried:{}\nInstall the board's driver (or Mesa's, which also runs on the \
         CPU: apt install libegl1 libegl-mesa0 libgl1-mesa-dri), or name its library in BAMAKO_EGL_LIBRARY",
        .0.iter().map(|attempt| format!("\n  {attempt}")).collect::<String>()
    )]
    NoDevice(Vec<String>),
    /// A function of EGL or GL failed.
    #[error("{call} failed: {cause}")]
    Driver {
        /// The function.
        call: &'static str,
        /// What the driver said.
        cause: String,
    },
    /// A shader did not compile or link.
    #[error("the shader `{shader}` failed to build:\n{log}")]
    Build {
        /// Its name.
        shader: String,
        /// The compiler's messages.
        log: String,
    },
    /// The plan is for this other back end.
    #[error("the plan is for {0}, not OpenGL ES; run it there, or compile the model with --api gles")]
    WrongApi(Api),
    /// A launch needs more than the device, or a Mali, allows.
    #[error("the shader `{shader}` needs {needs} {what}, and the limit is {limit}")]
    Limit {
        /// Its name.
        shader: String,
        /// What is counted.
        what: &'static str,
        /// How many it needs.
        needs: usize,
        /// How many there are.
        limit: usize,
    },
    /// The plan has this, which only the OpenCL back end or a build with the feature `kernels` runs.
    #[error("the plan has {0}, which this build cannot run on OpenGL ES")]
    Unsupported(&'static str),
    /// A context cannot leave its thread, for this reason.
    #[error("the context cannot leave its thread: {0}")]
    InUse(&'static str),
    /// What can go wrong on any back end, such as a wrong shape, a mapped buffer or a timeout.
    #[error(transparent)]
    Common(#[from] bamako::Error),
}

impl From<TensorError> for Error {
    fn from(cause: TensorError) -> Self {
        Self::Common(cause.into())
    }
}

impl From<PlanError> for Error {
    fn from(cause: PlanError) -> Self {
        Self::Common(cause.into())
    }
}
