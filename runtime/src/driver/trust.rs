//! The one thing that no binding can check: what a kernel does.

/// Shows that someone answers for the code that it is passed along with.
///
/// The promise is that each kernel takes its descriptor's arguments, and stays inside its slots in any work-group that
/// the descriptor allows, whatever the buffers and parameters hold; and that each binary is what the driver that it
/// names made of its source. A public `unsafe fn` turns its caller's promise into one of these, and from there on the
/// crate is safe code.
#[derive(Clone, Copy)]
pub(crate) struct Trust(());

impl Trust {
    /// # Safety
    /// The promise must hold for all code that the result is passed along with.
    pub unsafe fn promised() -> Self {
        Self(())
    }

    /// For what this layer is lowered into. `Operator` is sealed, so those are Bamako's own kernels, for tensors that
    /// the layer has checked.
    #[cfg(feature = "kernels")]
    pub fn in_layer(_: &bamako_kernels::Layer) -> Self {
        Self(())
    }
}
