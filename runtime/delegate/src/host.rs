//! A safe view of the interpreter's context. Every call into LiteRT is made here.

use std::{
    ffi::{CStr, c_char, c_int},
    marker::PhantomData,
    ptr, slice,
};

use bamako_model::source::SourceNode;
use bamako_plugin::{Error, Result};

use crate::{abi::*, builtin_options, tensor::Tensor};

/// One subgraph of an interpreter, for as long as one of our callbacks runs.
pub struct Subgraph<'a>(*mut TfLiteContext, PhantomData<&'a mut TfLiteContext>);

/// Nodes that the interpreter would run as one.
pub struct Subset {
    pub nodes: Vec<c_int>,
    pub outputs: Vec<c_int>,
}

impl Subgraph<'_> {
    /// # Safety
    /// `context` is the one that LiteRT has given to the running callback, and the result ends before that returns.
    pub unsafe fn new(context: *mut TfLiteContext) -> Self {
        Self(context, PhantomData)
    }

    /// Tells it from the other subgraphs that are alive.
    pub fn id(&self) -> usize {
        self.0.addr()
    }

    pub fn report(&self, error: &Error) {
        // SAFETY: the context is valid, and the format takes one C string.
        unsafe { ((*self.0).ReportError)(self.0, c"%s".as_ptr(), error.to_c_string().as_ptr()) }
    }

    pub fn tensor_count(&self) -> usize {
        // SAFETY: the context is valid.
        unsafe { (*self.0).tensors_size }
    }

    pub fn tensor(&self, index: usize) -> Result<Tensor<'_>> {
        // SAFETY: it is one of the interpreter's tensors, which only calls that take `&mut self` change.
        Ok(unsafe { Tensor::new(&*self.tensor_pointer(index)?) })
    }

    /// The memory of a tensor that the running node gives.
    pub fn output_bytes(&mut self, index: usize) -> Result<&mut [u8]> {
        let (length, tensor) = (self.tensor(index)?.bytes()?.len(), self.tensor_pointer(index)?);
        // SAFETY: the tensor has `length` bytes, and nothing else can look at any tensor while `self` is borrowed.
        Ok(if length == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut((*tensor).data, length) } })
    }

    /// Gives a tensor this shape. Within a run, that takes one that [`make_dynamic`](Self::make_dynamic) has seen.
    pub fn resize(&mut self, index: usize, shape: &[usize]) -> Result<()> {
        let tensor = self.tensor_pointer(index)?;
        let extents = counted(shape.iter().map(|&extent| extent as c_int));
        // SAFETY: LiteRT takes the array over and frees it with `free`, so it is copied into memory from `malloc`.
        let status = unsafe {
            let array = libc::malloc(size_of_val(&extents[..])).cast::<c_int>();
            if array.is_null() {
                return Err(Error::Host("there is no memory for a tensor's shape".into()));
            }
            array.copy_from_nonoverlapping(extents.as_ptr(), extents.len());
            ((*self.0).ResizeTensor)(self.0, tensor, array.cast())
        };
        check(status, "resize a tensor")
    }

    /// Has a tensor allocated whenever it is resized, so that a run can decide its shape.
    pub fn make_dynamic(&mut self, index: usize) -> Result<()> {
        // SAFETY: nothing else refers to the tensor while `self` is borrowed.
        let tensor = unsafe { &mut *self.tensor_pointer(index)? };
        if tensor.allocation_type == kTfLiteArenaRw {
            (tensor.allocation_type, tensor.data) = (kTfLiteDynamic, ptr::null_mut());
        } else if tensor.allocation_type == kTfLitePersistentRo {
            // Its memory is on the heap already.
            tensor.allocation_type = kTfLiteDynamic;
        }
        Ok(())
    }

    /// Forgets which delegate gives a tensor, unless that delegate holds memory for it.
    pub fn disown(&mut self, index: usize) -> Result<()> {
        // SAFETY: nothing else refers to the tensor while `self` is borrowed.
        let tensor = unsafe { &mut *self.tensor_pointer(index)? };
        if tensor.buffer_handle == kTfLiteNullBufferHandle {
            tensor.delegate = ptr::null();
        }
        Ok(())
    }

    /// The numbers of the nodes, in the order in which they run.
    pub fn execution_plan(&self) -> Result<Vec<c_int>> {
        let mut plan = ptr::null();
        // SAFETY: the context is valid, and its array is copied before the next call.
        unsafe {
            check(((*self.0).GetExecutionPlan)(self.0, &mut plan), "list the nodes")?;
            Ok(ints(plan).into())
        }
    }

    pub fn node(&self, number: c_int) -> Result<SourceNode> {
        let (mut node, mut registration) = (ptr::null(), ptr::null());
        // A tensor that is left out has the number -1.
        let indices = |numbers: &[c_int]| numbers.iter().map(|&number| number.try_into().ok()).collect::<Vec<_>>();
        // SAFETY: after a successful call both point to the interpreter's own, with options of the kind that the code
        // says. The registration may be shorter than ours, so no reference to it is made.
        unsafe {
            check(((*self.0).GetNodeAndRegistration)(self.0, number, &mut node, &mut registration), "find a node")?;
            let (node, code) = (&*node, (*registration).builtin_code);
            let operator = SourceNode::tflite_operator(code);
            let mut source = SourceNode::new(&operator, &indices(ints(node.inputs)), &indices(ints(node.outputs)));
            if code == kTfLiteBuiltinCustom {
                source.operator = text((*registration).custom_name);
                source.custom_options = Some(items(node.custom_initial_data, node.custom_initial_data_size).into());
            } else {
                let table = builtin_options::table(&operator, (*registration).version, node.builtin_data);
                source.options = table.unwrap_or_default();
            }
            Ok(source)
        }
    }

    /// How [`replace`](Self::replace) would group these nodes.
    pub fn preview(&self, nodes: &[c_int]) -> Result<Vec<Subset>> {
        let (nodes, mut subsets, mut count) = (counted(nodes.iter().copied()), ptr::null(), 0);
        // SAFETY: `nodes` is laid out as an array of LiteRT's, and the subsets are copied before the next call.
        unsafe {
            let status =
                ((*self.0).PreviewDelegatePartitioning)(self.0, nodes.as_ptr().cast(), &mut subsets, &mut count);
            check(status, "partition the graph")?;
            let copy = |it: &TfLiteDelegateParams| Subset {
                nodes: ints(it.nodes_to_replace).into(),
                outputs: ints(it.output_tensors).into(),
            };
            Ok(items(subsets, count).iter().map(copy).collect())
        }
    }

    /// Replaces each group of these nodes by a node with this registration, whose `init` is called at once.
    ///
    /// # Safety
    /// `delegate` is the one that is being applied.
    pub unsafe fn replace(
        &mut self,
        nodes: &[c_int],
        registration: TfLiteRegistration,
        delegate: *mut TfLiteDelegate,
    ) -> Result<()> {
        let nodes = counted(nodes.iter().copied());
        // SAFETY: `nodes` is laid out as an array of LiteRT's. A struct of this size is passed in memory, and the other
        // arguments in registers, so a host with a shorter registration just reads less of it.
        let status = unsafe {
            ((*self.0).ReplaceNodeSubsetsWithDelegateKernels)(self.0, registration, nodes.as_ptr().cast(), delegate)
        };
        check(status, "replace the nodes")
    }

    fn tensor_pointer(&self, index: usize) -> Result<*mut TfLiteTensor> {
        if index >= self.tensor_count() {
            return Err(Error::Host(format!("the interpreter has no tensor number {index}")));
        }
        // SAFETY: the index is within the context's array.
        Ok(unsafe { (*self.0).tensors.add(index) })
    }
}

fn check(status: Status, action: &str) -> Result<()> {
    if status == kTfLiteOk { Ok(()) } else { Err(Error::Host(format!("the interpreter failed to {action}"))) }
}

/// The memory of a `TfLiteIntArray` with these values.
fn counted(values: impl ExactSizeIterator<Item = c_int>) -> Vec<c_int> {
    std::iter::once(values.len() as c_int).chain(values).collect()
}

/// # Safety
/// `first` is null, or points to `count` items that last for `'a`.
pub unsafe fn items<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, count.try_into().unwrap_or(0)) } }
}

/// # Safety
/// `array` is null, or one of LiteRT's that lasts for `'a`.
pub unsafe fn ints<'a>(array: *const TfLiteIntArray) -> &'a [c_int] {
    // SAFETY: the values follow the size.
    if array.is_null() { &[] } else { unsafe { items(array.add(1).cast(), (*array).size) } }
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into() }
}
